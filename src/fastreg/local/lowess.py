"""Cleveland's scatterplot smoother, with the signature of statsmodels'."""

from typing import Any

import numpy as np

from fastreg._core.arrays import Floats, refuse_unconvertible
from fastreg._core.parameters import check_integer, check_option, check_real
from fastreg.local.anchors import choose_anchors
from fastreg.local.methods import Request
from fastreg.local.ordering import sort_values
from fastreg.local.problem import Kernel
from fastreg.local.robust import run_robust_passes
from fastreg.local.rows import is_summable, make_rows
from fastreg.local.smoother import Smoother


def lowess(
    endog: Any,
    exog: Any,
    frac: float = 2.0 / 3.0,
    it: int = 3,
    delta: float = 0.0,
    xvals: Any = None,
    is_sorted: bool = False,
    missing: str = "drop",
    return_sorted: bool = True,
) -> Floats:
    """Locally weighted scatterplot smoothing, exact in O(n log n).

    At each point q, fit the line that minimises
    ``sum_i b_i (1 - (|x_i - q| / r)^3)^3 (y_i - a - c x_i)^2`` over the rows within r, the distance
    to neighbour number ``floor(frac * n)``. The b_i start at 1. Each of `it` further fits takes
    them to be the bisquare weights of the last residuals, cut off at six times their median size.

    Parameters
    ----------
    endog : array-like of shape (n,)
        The y values.
    exog : array-like of shape (n,)
        The x values.
    frac : float, default=2/3
        The share of the rows in each neighbourhood, from 0 to 1.
    it : int, default=3
        The number of robust passes after the first fit.
    delta : float, default=0.0
        Fit only at points about this far apart, and interpolate linearly between them.
    xvals : array-like of shape (m,), default=None
        Where to evaluate the fit, if not at `exog`. Needs ``delta=0``.
    is_sorted : bool, default=False
        A hint that `exog` and `xvals` ascend. The result is right even if they do not.
    missing : {"drop", "raise", "none"}, default="drop"
        "drop" ignores rows with NaN or infinity. The other two refuse them.
    return_sorted : bool, default=True
        Whether to return sorted pairs. Ignored if `xvals` is given.

    Returns
    -------
    ndarray
        With `return_sorted` and no `xvals`, shape (n, 2): the sorted x and the fit. Otherwise the
        fit at each value of `xvals` or `exog`, in their order, with NaN for those dropped.

    Examples
    --------
    >>> from fastreg import lowess
    >>> lowess([1, 3, 5, 7, 9, 11], [0, 1, 2, 3, 4, 5], xvals=[2.5]).round(6)
    array([6.])
    """
    frac = check_real("lowess", "frac", frac, 0, 1, ends="[]")
    passes = check_integer("lowess", "it", it, 0)
    delta = check_real("lowess", "delta", delta, ends="[]")
    check_option("lowess", "missing", missing, ("none", "drop", "raise"))
    if xvals is not None and delta:
        raise ValueError("xvals cannot be combined with a non-zero delta.")
    x, y = _vector(exog, "exog"), _vector(endog, "endog")
    if len(x) != len(y):
        raise ValueError(f"exog and endog must have same length. Got {len(x)} and {len(y)}.")
    usable = _usable(missing, "data", x, y)
    if usable is not None:
        x, y = x[usable], y[usable]
    if len(x) == 0:
        raise ValueError("lowess needs at least one row in which exog and endog are both finite.")

    x, order = sort_values(x)
    rows = make_rows(x[None], y.take(order), np.ones(len(x)))
    scale = np.array([1 / max(x[-1] - x[0], 1e-290)])
    smoother = Smoother(rows, scale, Kernel.TRICUBE, 1, max(2, int(frac * len(x) + 1e-10)))
    anchors = choose_anchors(x, delta)[None] if delta else rows.points
    request = Request(anchors)

    def to_rows(fit: Floats) -> Floats:
        return np.interp(x, anchors[0], fit) if delta else fit

    if passes:
        run_robust_passes(smoother, request, passes, to_rows=to_rows)
    if xvals is not None:
        return _fit_at(smoother, _vector(xvals, "xvals"), missing)
    fit = to_rows(smoother.solve(request)[0])
    fit *= rows.unit
    fit += rows.centre
    if return_sorted:
        return np.array([x, fit]).T
    result = np.full(len(x if usable is None else usable), np.nan)
    result[order if usable is None else np.flatnonzero(usable)[order]] = fit
    return result


def _vector(values: Any, name: str) -> Floats:
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64:
        return values
    if np.ma.is_masked(values):
        values = values.astype(float).filled(np.nan)
    refuse_unconvertible(**{name: values})
    vector = np.asarray(values)
    if vector.dtype.kind == "c":
        raise ValueError(f"{name} must be real, but is complex.")
    if vector.ndim != 1:
        raise ValueError(f"{name} must be a vector. Got shape {vector.shape}.")
    return vector.astype(np.float64, copy=False)


def _usable(missing: str, name: str, *vectors: Floats) -> Any:
    """A mask of the places where all the vectors are finite, or None if that is everywhere."""
    if all(map(is_summable, vectors)):
        return None
    finite = np.isfinite(vectors).all(axis=0)
    if missing != "drop" and not finite.all():
        raise ValueError(f"nan or inf found in {name}. Pass missing='drop' to ignore those values.")
    if any(np.abs(vector[finite]).max(initial=0) >= 1e300 for vector in vectors):
        raise ValueError(f"The values in {name} are too large. Rescale them to below 1e300.")
    return finite


def _fit_at(smoother: Smoother, xvals: Floats, missing: str) -> Floats:
    usable = _usable(missing, "xvals", xvals)
    where = slice(None) if usable is None else usable
    queries, result = xvals[where], np.full(len(xvals), np.nan)
    if len(queries):
        rows = smoother.rows
        result[where] = rows.centre + rows.unit * smoother.evaluate(np.array([queries]))[0]
    return result
