"""`curve_fit_many`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeWarning

from fastreg._core.arrays import Floats, Indices
from fastreg._core.parameters import check_n_jobs
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.optimize.arguments import NO_BOUNDS, read_box, read_reals, spread
from fastreg.optimize.convergence import Status
from fastreg.optimize.curve_data import count_parameters, default_start, read_xdata
from fastreg.optimize.fit_settings import VERDICTS, check_feasible, check_size, read_settings, solve
from fastreg.optimize.models import ManyCurves

# Values in one call of the model: enough to hide NumPy's overhead, few enough to stay in cache.
_BLOCK_VALUES = 16_000


@dataclass(frozen=True)
class ManyFits:
    """The results of `curve_fit_many`, one row a fit. A fit that failed has NaN.

    Attributes
    ----------
    params : ndarray of shape (fits, n)
    covariances : ndarray of shape (fits, n, n)
        An undetermined parameter has infinity in its row and column.
    success : ndarray of bool
    chi_square : ndarray
        The sum of the squared residuals over `sigma`.
    nfev : ndarray of int
        The calls of the model in which each fit took part.
    """

    params: Floats
    covariances: Floats
    success: NDArray[np.bool_]
    chi_square: Floats
    nfev: Indices
    _statuses: Indices = field(repr=False)

    @property
    def messages(self) -> list[str]:
        """Why each fit stopped."""
        return [VERDICTS[status].message for status in self._statuses.tolist()]


def curve_fit_many(
    f: Callable[..., Any],
    xdata: Any,
    Y: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    bounds: Any = NO_BOUNDS,
    *,
    ftol: float | str = "auto",
    xtol: float | str = "auto",
    gtol: float | str = "auto",
    max_nfev: int | None = None,
    n_jobs: int | None = None,
) -> ManyFits:
    """Fit one model to each row of `Y`, with the objective and stopping rule of `curve_fit`.

    A row that cannot be fitted fails alone; one `OptimizeWarning` counts such rows.

    Parameters
    ----------
    f : callable
        ``f(xdata, *parameters)``. Each parameter has shape (fits, 1), and the result has shape
        (fits, m): a model written with NumPy's elementwise operations does that as it stands.
    xdata : array-like or object
        Shared by all fits.
    Y : array-like of shape (fits, m)
    p0 : array-like of shape (n,) or (fits, n), optional
    sigma : float, array-like of shape (m,) or (fits, m), optional
        The standard deviations of `Y`. Infinity leaves a point out, even if its value is NaN.
    absolute_sigma : bool
        Take `sigma` as it is, instead of scaling it to match each fit's residuals.
    bounds : scipy.optimize.Bounds or (lower, upper)
        Each a float, or of shape (n,) or (fits, n).
    ftol, xtol, gtol, max_nfev
        As in `least_squares`, for each fit. `max_nfev` is 100 n by default, so that hopeless
        rows do not hold up the rest.
    n_jobs : int, optional
        Threads that call `f`; by default the library's limit. Use 1 if `f` is not thread-safe.

    Returns
    -------
    ManyFits
    """
    check_n_jobs("curve_fit_many", n_jobs)
    xdata, Y = read_xdata(xdata, True), read_reals(Y, "Y", False)
    if Y.ndim != 2 or Y.shape[1] == 0:
        raise ValueError(f"`Y` must have a row of values for each fit. Got shape {Y.shape}.")
    count, m = Y.shape
    n = count_parameters(f) if p0 is None else np.atleast_1d(p0).shape[-1]
    if not 1 <= n <= m:
        raise ValueError(f"There must be between 1 and {m} parameters. Got {n} instead.")
    check_size(m, n)
    settings = read_settings(
        "curve_fit_many", False, ftol=ftol, xtol=xtol, gtol=gtol, max_nfev=max_nfev or 100 * n
    )
    box = read_box(bounds, (count, n))
    starts = default_start((count, n), box) if p0 is None else spread(p0, (count, n), "p0")
    check_feasible(starts, box)
    deviations = None if sigma is None else spread(sigma, Y.shape, "sigma")

    params, covariances = np.empty((count, n)), np.empty((count, n, n))
    squares, statuses, evaluations = np.empty(count), *np.empty((2, count), np.intp)
    outputs = params, covariances, squares, statuses, evaluations

    def values(parameters: Floats) -> Any:
        result, shape = np.asarray(f(xdata, *parameters)), (parameters.shape[1], m)
        if result.shape not in (shape, (shape[0], 1)):
            raise ValueError(
                f"Given parameters of shape {(shape[0], 1)}, the model must return shape {shape}. "
                f"Got {result.shape} instead."
            )
        return result if result.shape == shape else result.repeat(m, axis=1)

    def fit_block(block: tuple[int, int]) -> None:
        rows = slice(*block)
        with np.errstate(all="ignore"):  # a row that overflows says so in its own status
            targets, weights = np.ascontiguousarray(Y[rows]), None
            if deviations is not None:
                weights = 1 / deviations[rows]
                targets = np.where(weights == 0, 0, targets * weights)
            first = values(starts[rows].T[:, :, None].copy())
            model = ManyCurves(values, first, n, weights, None, None, 0.0)
            limits = box if box[0] is None else (box[0][rows], box[1][rows])
            batch = solve(model, first, starts[rows], targets, limits, settings)
        batch.export(absolute_sigma, *(output[rows] for output in outputs))

    parallel_map(fit_block, row_blocks(count, _BLOCK_VALUES // m), n_jobs)
    success = statuses <= Status.AT_ROUNDING
    if not success.all():
        message = f"{np.count_nonzero(~success)} of {count} fits failed; see `messages`."
        warnings.warn(message, OptimizeWarning, stacklevel=2)
    return ManyFits(params, covariances, success, squares, evaluations, statuses)
