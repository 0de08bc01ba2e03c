"""The residual variance and degrees of freedom of a linear smoother L."""

import numpy as np

from fastreg._core.arrays import Floats
from fastreg.local.methods import Request
from fastreg.local.smoother import Smoother

# Up to this many rows L is formed, to get the degrees of freedom exactly.
MOST_ROWS_FOR_EXACT_DF = 1000


def residual_scale(
    smoother: Smoother,
    precisions: Floats,
    metric: Floats,
    robust_weights: Floats | None,
    ties: int,
    tie_scatter: float,
) -> tuple[float, float]:
    """The standard deviation of a row of precision 1, in the rows' units, and its df.

    With M = (I - L)(I - L)', the variance is the weighted residual sum of squares over tr M, and
    df = (tr M)^2 / tr M^2. L is taken in coordinates where row i is times sqrt(metric[i]).
    `ties` rows were merged into others, leaving the root sum of squares `tie_scatter`.
    """
    rows, n = smoother.rows, len(precisions)
    fit, leverage, variance = smoother.solve(Request(rows.points, noise=1 / metric))
    trace = n + ties - 2 * (leverage * rows.weights).sum() + (variance * metric).sum()
    if not trace > 1e-9 * n:
        raise ValueError(
            "The fit passes through every row, which leaves no residuals to estimate the noise "
            "from. Use wider neighbourhoods, a lower degree or more rows."
        )
    residuals = rows.y - fit
    if robust_weights is not None:
        residuals *= robust_weights / _mean_slope(robust_weights)
    root_sum = np.hypot.reduce(np.sqrt(precisions) * residuals, initial=tie_scatter / rows.unit)
    scale = float(root_sum / np.sqrt(trace))
    if n > MOST_ROWS_FOR_EXACT_DF:
        return scale, float(trace)
    root = np.sqrt(metric)
    remainder = np.eye(n) - root[:, None] * smoother.matrix(rows.points) / root
    return scale, float(trace**2 / (ties + np.square(remainder @ remainder.T).sum()))


def _mean_slope(robust_weights: Floats) -> float:
    """The mean derivative of r times its bisquare weight, which an M-estimate's error is over."""
    root = np.sqrt(robust_weights)
    return float(np.mean(root * (5 * root - 4)))
