"""Fast, accurate drop-in solvers for regression, smoothing and curve fitting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Loaded on first use, so that `fastreg.optimize` does not pay for importing scikit-learn.
_HOMES = {
    "ElasticNet": "linear.elastic_net",
    "ElasticNetCV": "linear.elastic_net_cv",
    "Lasso": "linear.elastic_net",
    "LassoCV": "linear.elastic_net_cv",
    "LassoLars": "linear.lars",
    "LassoLarsCV": "linear.lars_cv",
    "LinearRegression": "linear.least_squares",
    "LocallyWeightedRegression": "local.locally_weighted",
    "Loess": "local.loess",
    "PolynomialRegression": "linear.polynomial",
    "QuantileRegressor": "linear.quantile",
    "Ridge": "linear.ridge",
    "RidgeCV": "linear.ridge_cv",
    "enet_path": "linear.paths",
    "lars_path": "linear.lars",
    "lasso_path": "linear.paths",
    "lowess": "local.lowess",
    "ridge_path": "linear.ridge",
    "show_config": "_core.config",
}
_SUBMODULES = ("optimize", "plot")

__all__ = [*_HOMES, "optimize"]  # `plot` needs an extra, so `import *` leaves it out

if TYPE_CHECKING:
    from fastreg._core.config import show_config as show_config
    from fastreg.linear.elastic_net import ElasticNet as ElasticNet
    from fastreg.linear.elastic_net import Lasso as Lasso
    from fastreg.linear.elastic_net_cv import ElasticNetCV as ElasticNetCV
    from fastreg.linear.elastic_net_cv import LassoCV as LassoCV
    from fastreg.linear.lars import LassoLars as LassoLars
    from fastreg.linear.lars import lars_path as lars_path
    from fastreg.linear.lars_cv import LassoLarsCV as LassoLarsCV
    from fastreg.linear.least_squares import LinearRegression as LinearRegression
    from fastreg.linear.paths import enet_path as enet_path
    from fastreg.linear.paths import lasso_path as lasso_path
    from fastreg.linear.polynomial import PolynomialRegression as PolynomialRegression
    from fastreg.linear.quantile import QuantileRegressor as QuantileRegressor
    from fastreg.linear.ridge import Ridge as Ridge
    from fastreg.linear.ridge import ridge_path as ridge_path
    from fastreg.linear.ridge_cv import RidgeCV as RidgeCV
    from fastreg.local.locally_weighted import (
        LocallyWeightedRegression as LocallyWeightedRegression,
    )
    from fastreg.local.loess import Loess as Loess
    from fastreg.local.lowess import lowess as lowess


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"fastreg.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastreg' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"fastreg.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES, "__version__"]
