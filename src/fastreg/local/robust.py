"""Cleveland's robust passes, which weigh each row down by its residual."""

from collections.abc import Callable
from dataclasses import replace

from fastreg._core.arrays import Floats
from fastreg.local.responses import bisquare_weights
from fastreg.local.smoother import Smoother


def reweigh(smoother: Smoother, robust_weights: Floats) -> Smoother:
    """The smoother with each row's own weight times its robust weight."""
    weights = smoother.rows.weights * robust_weights
    rows = smoother.rows._replace(weights=weights)
    return replace(smoother, rows=rows, has_rejected_rows=not weights.all())


def find_robust_weights(
    smoother: Smoother, passes: int, fit_rows: Callable[[Smoother], Floats], snap: float = 0.0
) -> Floats:
    """The robust weights after one or more passes. `fit_rows` gives a fit at all the rows."""
    rows = smoother.rows
    # Residuals below the rounding of y, or of the fit, say nothing about which rows are outliers.
    least_scale = 1e-10 * rows.spread + 1e-14 * min(abs(rows.centre) / rows.unit, 1e300)
    weights = bisquare_weights(rows.y, fit_rows(smoother), least_scale, snap)
    for _ in range(passes - 1):
        weights = bisquare_weights(rows.y, fit_rows(reweigh(smoother, weights)), least_scale, snap)
    return weights
