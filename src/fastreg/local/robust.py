"""Cleveland's robust passes, which weigh each row down by its residual."""

from collections.abc import Callable

from fastreg._core.arrays import Floats
from fastreg.local.methods import Request
from fastreg.local.responses import bisquare_weights
from fastreg.local.smoother import Smoother


def run_robust_passes(
    smoother: Smoother,
    request: Request,
    passes: int,
    *,
    snap: float = 0.0,
    to_rows: Callable[[Floats], Floats] | None = None,
) -> Floats:
    """Return the robust weights after one or more passes, and leave them in the smoother.

    The request is for a fit at all the rows, or at points from which `to_rows` makes one. It is
    left ready to be solved again.
    """
    rows = smoother.rows
    # Residuals below the rounding of y, or of the fit, say nothing about which rows are outliers.
    least_scale = 1e-10 * rows.spread + 1e-14 * min(abs(rows.centre) / rows.unit, 1e300)
    for _ in range(passes):
        fit = smoother.solve(request)[0]
        weights = bisquare_weights(rows.y, to_rows(fit) if to_rows else fit, least_scale, snap)
        smoother.use_weights(rows.weights * weights)
        request.problem(smoother).restart(smoother.rows.weights)
    return weights
