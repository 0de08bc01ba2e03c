"""The data, starts and uncertainties of a curve fit."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cholesky

from fastreg._core.arrays import Floats
from fastreg.optimize.arguments import Box, read_reals


def read_xdata(xdata: Any, check_finite: bool) -> Any:
    """Arrays and lists become float64. Anything else is the model's own business."""
    if isinstance(xdata, (np.ndarray, list, tuple)):
        return read_reals(xdata, "xdata", check_finite)
    return xdata


def count_parameters(f: Callable[..., Any]) -> int:
    kinds = [parameter.kind for parameter in inspect.signature(f).parameters.values()]
    positional = sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
    if positional < 2:
        raise ValueError("Unable to determine number of fit parameters.")
    return positional - 1


def default_start(shape: int | tuple[int, ...], box: Box) -> Floats:
    """One; or midway between two bounds; or one inside a single bound."""
    start = np.ones(shape)
    if box[0] is not None:
        lower, upper = box
        has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
        start[has_lower], start[has_upper] = lower[has_lower] + 1, upper[has_upper] - 1
        both = has_lower & has_upper
        start[both] = 0.5 * lower[both] + 0.5 * upper[both]
    return start


def apply_nan_policy(policy: str, xdata: Any, ydata: Floats, sigma: Any) -> tuple[Any, Floats, Any]:
    if policy == "propagate":
        raise ValueError("`nan_policy='propagate'` is not supported by this function.")
    if policy not in ("raise", "omit"):
        raise ValueError("nan_policy must be one of {None, 'raise', 'omit'}")
    x = np.asarray(xdata, dtype=float)
    in_x, in_y = np.isnan(x), np.isnan(ydata)
    if not (in_x.any() or in_y.any()):
        return xdata, ydata, sigma
    if policy == "raise":
        raise ValueError("The input contains nan values")
    if x.shape[-1:] != ydata.shape:
        raise ValueError("To omit NaN, the last axis of `xdata` must match a 1-D `ydata`.")
    keep = ~(in_x.reshape(-1, len(ydata)).any(axis=0) | in_y)
    if np.shape(sigma) in (keep.shape, keep.shape * 2):
        sigma = np.asarray(sigma)[np.ix_(*[keep] * np.ndim(sigma))]
    return x[..., keep], ydata[keep], sigma


def read_sigma(sigma: Any, shape: tuple[int, ...], m: int) -> tuple[Floats | None, Floats | None]:
    """Weights 1 / sigma for deviations, or else the Cholesky factor of a covariance matrix."""
    sigma = read_reals(sigma, "sigma", False)
    if sigma.size == 1 or sigma.shape in (shape, (m,)):
        # An infinite sigma leaves its point out.
        if np.count_nonzero(np.abs(sigma) > 0) != sigma.size:
            raise ValueError("`sigma` must not contain zero or NaN.")
        return np.ones(m) / sigma.ravel(), None
    if sigma.shape != (m, m):
        raise ValueError("`sigma` has incorrect shape.")
    try:
        return None, cholesky(sigma, lower=True)
    except LinAlgError as error:
        raise ValueError("`sigma` must be positive definite.") from error
