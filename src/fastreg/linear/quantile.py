"""Quantile regression."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import check_flags, check_integer, check_option, check_real, reject
from fastreg.linear.base import LinearModel
from fastreg.linear.pinball.solve import QuantileProblem

_SOLVERS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex")
_DEFAULT_MAX_ITER = 500


class QuantileRegressor(LinearModel):
    """A linear model of a conditional quantile; at 0.5, least absolute deviations.

    A drop-in for :class:`sklearn.linear_model.QuantileRegressor`. It minimises the weighted mean
    of the pinball loss ``r * (quantile - (r < 0))`` plus ``alpha * sum(abs(coef_))``. An interior
    point method runs until the duality gap per row is 1e-12 of a typical residual, and then moves
    to an optimal vertex, so that the penalty leaves exact zeros.

    Parameters
    ----------
    quantile : float, default=0.5
        Strictly between 0 and 1.
    alpha : float, default=1.0
        The L1 penalty. The intercept is not penalised.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    solver : str, default="highs"
        Has no effect: each of scikit-learn's names is a route to the same optimum.
    solver_options : dict, default=None
        "maxiter" limits the iterations on one linear program. Other keys have no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The coefficients.
    intercept_ : float
        The constant term.
    n_iter_ : int
        The number of interior point iterations.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Present if X had column names that are all strings.

    Examples
    --------
    >>> from fastreg import QuantileRegressor
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 500, 7, 9]
    >>> QuantileRegressor(alpha=0).fit(X, y).coef_
    array([2.])
    """

    __module__ = "fastreg"

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.solver_options = solver_options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative. A row of weight zero counts as absent.

        Returns
        -------
        self
        """
        quantile = check_real(self, "quantile", self.quantile, 0, 1, ends="()")
        alpha = check_real(self, "alpha", self.alpha)
        check_flags(self, "fit_intercept")
        check_option(self, "solver", self.solver, _SOLVERS)
        options = {} if self.solver_options is None else self.solver_options
        if not isinstance(options, Mapping):
            reject(self, "solver_options", options, "a dict or None")
        max_iter = check_integer(self, "maxiter", options.get("maxiter", _DEFAULT_MAX_ITER), 0)
        X, y, weights = check_fit_inputs(self, X, y, sample_weight, sparse=True)
        problem = QuantileProblem(X, y, weights, quantile, bool(self.fit_intercept))
        fit = problem.solve(alpha, max_iter)
        if not fit.converged:
            warnings.warn(
                "Linear programming for QuantileRegressor did not succeed: it stopped short of "
                f"the optimum after {fit.iterations} iterations.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.coef_, self.intercept_, self.n_iter_ = fit.coef, fit.intercept, fit.iterations
        return self
