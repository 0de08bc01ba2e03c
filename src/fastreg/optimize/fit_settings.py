"""The options that `least_squares`, `leastsq` and `curve_fit` share, and their common run."""

import sys
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.parameters import InvalidParameterError, check_option, check_real
from fastreg.optimize.arguments import Box, densify, read_count, read_tolerance
from fastreg.optimize.batch import Batch
from fastreg.optimize.convergence import Status
from fastreg.optimize.levenberg_marquardt import LevenbergMarquardt
from fastreg.optimize.losses import LOSSES, RobustLoss
from fastreg.optimize.models import Model

# The Jacobian is dense: these keep it and its factors within a few gigabytes.
MAX_PARAMETERS = 5_000
MAX_JACOBIAN_SIZE = 2**30


class Verdict(NamedTuple):
    status: int  # as least_squares numbers it
    ier: int  # as leastsq does
    message: str


VERDICTS = {
    Status.SMALL_GRADIENT: Verdict(1, 4, "`gtol` termination condition is satisfied."),
    Status.SMALL_DECREASE: Verdict(2, 1, "`ftol` termination condition is satisfied."),
    Status.SMALL_STEP: Verdict(3, 2, "`xtol` termination condition is satisfied."),
    Status.SETTLED: Verdict(3, 2, "The remaining change in every parameter is negligible."),
    Status.AT_ROUNDING: Verdict(2, 1, "The cost is at a minimum to the precision of the function."),
    Status.TOO_MANY_EVALUATIONS: Verdict(
        0, 5, "Number of calls to function has reached maxfev (max_nfev)."
    ),
    Status.STUCK: Verdict(
        -1,
        6,
        "No step lowers the cost, though its gradient is not zero. The Jacobian may be wrong, "
        "or the function noisy or not smooth.",
    ),
    Status.FLAT: Verdict(
        -1, 8, "The function does not change with any parameter here. Try another start."
    ),
    Status.BAD_START: Verdict(
        -1, 0, "Residuals are not finite in the initial point: the model or the data is NaN or inf."
    ),
    Status.BAD_JACOBIAN: Verdict(-1, 0, "The Jacobian is not finite."),
    Status.STOPPED: Verdict(-2, 0, "Stopped because `callback` raised `StopIteration`."),
}


class Settings(NamedTuple):
    """Checked options. A negative tolerance is not applied, and 0 trials means the default."""

    tolerances: tuple[float, float, float, bool] = (-1.0, -1.0, -1.0, False)
    max_evaluations: int = sys.maxsize
    max_trials: int = 0
    precision: float = 0.0
    loss: RobustLoss | None = None

    def limits(self, n: int) -> tuple[int, int]:
        default = 1500 + 100 * n if self.max_evaluations == sys.maxsize else sys.maxsize
        return self.max_evaluations, self.max_trials or default


def read_settings(
    owner: str,
    minpack: bool,
    /,
    *,
    ftol: Any = "auto",
    xtol: Any = "auto",
    gtol: Any = "auto",
    maxfev: Any = None,
    max_nfev: Any = None,
    epsfcn: Any = None,
    diff_step: Any = None,
    loss: Any = "linear",
    f_scale: Any = 1.0,
) -> Settings:
    """`minpack` says whether the tolerances are meant as in `leastsq` or `least_squares`."""
    precision = 0.0 if epsfcn is None else check_real(owner, "epsfcn", epsfcn, 0.0, 1.0)
    if diff_step is not None:
        precision = check_real(owner, "diff_step", np.max(diff_step), 0.0, 1.0) ** 2
    robust = None
    if loss != "linear":
        if not callable(loss):
            check_option(owner, "loss", loss, ("linear", *LOSSES))
        scale = check_real(owner, "f_scale", f_scale, 0.0, inf, ends="()")
        robust = RobustLoss(loss, scale)
    return Settings(
        (
            read_tolerance(owner, "ftol", ftol),
            read_tolerance(owner, "xtol", xtol),
            read_tolerance(owner, "gtol", gtol),
            minpack,
        ),
        read_count(owner, "maxfev", maxfev or None, sys.maxsize),
        read_count(owner, "max_nfev", max_nfev, 0),
        precision,
        robust,
    )


def check_method(method: Any, box: Box) -> None:
    """All of SciPy's names lead to the one solver."""
    if method not in ("trf", "dogbox", "lm"):
        raise ValueError("`method` must be 'trf', 'dogbox' or 'lm'.")
    if method == "lm" and box[0] is not None:
        raise ValueError("Method 'lm' only works for unconstrained problems. Use 'trf' instead.")


def check_feasible(start: Floats, box: Box) -> None:
    if box[0] is not None and np.count_nonzero((start < box[0]) | (start > box[1])):
        raise ValueError("Initial guess is outside of provided bounds")


def check_size(m: int, n: int) -> None:
    if m == 0:
        raise ValueError("The function must return at least one value.")
    if n > MAX_PARAMETERS or m * n > MAX_JACOBIAN_SIZE:
        raise ValueError(
            f"A dense {m} x {n} Jacobian is too large: the limits are {MAX_PARAMETERS} "
            f"parameters and {MAX_JACOBIAN_SIZE} entries."
        )


def jacobian_columns(
    function: Callable[[Any], Any], jac: Any, m: int, n: int, *, transposed: bool = False
) -> Callable[[Floats], Any] | None:
    """A function that returns the Jacobian's columns as rows, or None for differences."""

    def given(x: Floats) -> Any:
        matrix = np.asarray(densify(jac(x)))
        expected = (n, m) if transposed else (m, n)
        if matrix.shape != expected and not (min(m, n) == 1 and matrix.size == m * n):
            raise InvalidParameterError(
                f"The Jacobian must have shape {expected}. Got {matrix.shape} instead."
            )
        return matrix.reshape(expected) if transposed else matrix.reshape(expected).T

    def complex_step(x: Floats) -> Any:
        steps = 1e-20 * np.where(x == 0, 1, np.abs(x))
        changes = [np.imag(function(x + 1j * step)).ravel() for step in np.diag(steps)]
        return np.array(changes) / steps[:, None]

    if callable(jac):
        return given
    if jac not in (None, "2-point", "3-point", "cs"):
        raise ValueError("`jac` must be '2-point', '3-point', 'cs' or callable.")
    return complex_step if jac == "cs" else None


def solve(
    model: Model,
    first: Any,
    start: Floats,
    target: Floats | None,
    box: Box,
    settings: Settings,
    central: bool = False,
    final_jacobian: bool = False,
    observer: Callable[..., bool] | None = None,
) -> Batch:
    """Run the fits whose starts, values there, targets and bounds are the rows of the arguments."""
    batch = Batch(model.m, model.n, start, target, *box)
    limits = settings.limits(model.n)
    LevenbergMarquardt(
        model, batch, settings.tolerances, limits, central, final_jacobian, observer
    ).run(first)
    return batch


def verdict_of(status: Status) -> Verdict:
    """How a single fit ended. Raises if it could not run."""
    if status == Status.BAD_START or status == Status.BAD_JACOBIAN:
        raise ValueError(VERDICTS[status].message)
    return VERDICTS[status]


def minpack_details(batch: Batch, evaluations: int, jacobians: int | None) -> dict[str, Any]:
    """leastsq's `infodict`. The upper triangle of fjac' is R in J = QR, without pivoting."""
    jacobian, residuals = batch.jacobian(), batch.residuals()
    m, n = jacobian.shape
    factor = np.asarray(np.linalg.qr(np.column_stack([jacobian, residuals]), mode="r"))[:n]
    fjac = np.zeros((n, m))
    fjac[:, : len(factor)] = factor[:, :n].T
    details = {"fvec": residuals, "nfev": evaluations, "fjac": fjac, "qtf": factor[:, n]}
    details["ipvt"] = np.arange(n, dtype=np.int32)
    return details if jacobians is None else {**details, "njev": jacobians}
