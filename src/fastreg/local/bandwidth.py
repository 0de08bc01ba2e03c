"""The choice of bandwidth by exact leave-one-out error."""

from dataclasses import replace
from math import ceil, floor, log2, sqrt

import numpy as np
from scipy.optimize import minimize_scalar

from fastreg._core.arrays import Floats
from fastreg._core.threads import parallel_map
from fastreg.local.methods import Request
from fastreg.local.problem import Kernel
from fastreg.local.smoother import Smoother

# Factors are tried at multiples of 1 / _LATTICE octaves, so that rounding cannot move the choice.
_LATTICE = 1024
_LEAST_OCTAVE, _GREATEST_OCTAVE = -100, 12
# The search goes on past an end of the grid while each step cuts the error by this share.
_WORTHWHILE = 1e-4
# Dips in the grid that come this close to the lowest are refined too.
_RIVAL = 1.05
_MOST_DIPS = 3


class _ErrorCurve(dict[float, float]):
    """The weighted mean squared error at each log2(factor) tried."""

    def __init__(self, smoother: Smoother) -> None:
        self.smoother = replace(smoother, progress=None)
        self.every_row = np.arange(len(smoother.rows.y))

    def __call__(self, octave: float) -> float:
        octave = round(octave * _LATTICE) / _LATTICE
        if octave not in self:
            rows = self.smoother.rows
            trial = replace(self.smoother, scale=self.smoother.scale * 2.0**-octave)
            residuals = rows.y - trial.solve(Request(rows.points, left_out=self.every_row))[0]
            with np.errstate(over="ignore"):
                error = (rows.weights * residuals * residuals).sum() / rows.weights.sum()
            self[octave] = max(float(error), (1e-10 * rows.spread) ** 2)  # all exact fits tie
        return self[octave]

    def best(self) -> float:
        return min(self, key=lambda octave: (self[octave], -octave))


def choose_factor(smoother: Smoother) -> tuple[float, Floats, Floats]:
    """The best multiple of the smoother's bandwidths, then all those tried and their errors.

    The smoother has two or more distinct rows, and its bandwidths are standard deviations.
    """
    curve = _ErrorCurve(smoother)
    grid, step = _starting_grid(smoother)
    parallel_map(curve, grid, smoother.n_jobs, progress=smoother.progress)
    for edge, onward in (grid[0], -step), (grid[-1], max(step, 1)):
        while curve.best() == edge and _LEAST_OCTAVE < edge < _GREATEST_OCTAVE:
            edge += onward
            if curve(edge) > curve(edge - onward) * (1 - _WORTHWHILE):
                break

    octaves = sorted(curve)
    rival = _RIVAL * curve[curve.best()]
    dips = [
        (curve[at], below, above)
        for below, at, above in zip(octaves, octaves[1:], octaves[2:], strict=False)
        if curve[at] <= min(curve[below], curve[above], rival)
        and curve[at] < max(curve[below], curve[above]) * (1 - 1e-9)
    ]
    for _, below, above in sorted(dips)[:_MOST_DIPS]:
        minimize_scalar(curve, bounds=(below, above), method="bounded", options={"xatol": 0.01})

    octaves = sorted(curve)
    return 2.0 ** curve.best(), np.exp2(octaves), np.array([curve[at] for at in octaves])


def _starting_grid(smoother: Smoother) -> tuple[list[float], float]:
    """Octaves from the spacing of the rows to several times their spread, and their step."""
    points = smoother.rows.points
    features, n = points.shape
    sample = np.ascontiguousarray(points[:, :: 1 + n // 1000])
    spacing = float(np.median(smoother.distances(sample, 2)))
    step = 0.25 if n <= 100 else 0.5 if n <= 500 else 1.0  # the curve smooths out as n grows
    widest = log2((2 if smoother.kernel == Kernel.GAUSSIAN else 6) * sqrt(features))
    narrowest = max(log2(max(spacing, 1e-300) / sqrt(features)), _LEAST_OCTAVE)
    steps = range(floor(min(narrowest, widest - 2) / step + 0.4), ceil(widest / step) + 1)
    return [step * count for count in steps], step
