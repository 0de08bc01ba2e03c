"""Solves the linear program on the few rows whose side of the fit is in doubt."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from fastreg._core.arrays import Floats
from fastreg.linear.pinball.interior_point import InteriorPoint
from fastreg.linear.pinball.vertex import find_vertex

_TOLERANCE = 1e-12
# A run that rounding stops short of the tolerance, but past this, has still converged.
_ACCEPTABLE = 1e-9
# Times the share of rows on the smaller side of the fit.
_PILOT_TOLERANCE = 0.1
# Rows kept in doubt, over sqrt(rows * columns).
_BAND = 2.0
_ATTEMPTS = 3


class Optimum(NamedTuple):
    b: Floats
    exact: np.ndarray  # the rows that b fits exactly
    multipliers: Floats
    iterations: int
    converged: bool


def solve_program(A: Floats, y: Floats, taus: Floats, max_iter: int) -> Optimum:
    """Minimise sum_i rho_i(y_i - A_i b), for an A with orthonormal columns."""
    n, m = A.shape
    if m == 0:
        return Optimum(np.zeros(0), y == 0, (taus - (y < 0)) * (y != 0), 0, True)
    point = InteriorPoint(A, y, taus, np.einsum("ij,i->j", A, y), max_iter)
    count = int(_BAND * sqrt(n * m))
    if 4 * count < n and point.run(_PILOT_TOLERANCE * min(taus[0], 1 - taus[0])):
        optimum = _solve_near(point, count)
        if optimum is not None:
            return optimum
    return _finish(point)


def _finish(point: InteriorPoint) -> Optimum:
    converged = point.run(_TOLERANCE) or point.run(_ACCEPTABLE)
    b, exact = find_vertex(point) if converged else (point.b, np.zeros(len(point.y), bool))
    return Optimum(b, exact, point.multipliers, point.iterations, converged)


def _solve_near(pilot: InteriorPoint, count: int) -> Optimum | None:
    """Keep the `count` rows nearest the pilot's fit, and pool the rest into two.

    The loss of a sum of rows is at most the sum of their losses, and equal while they stay on
    one side. So if none has crossed, the solution is that of the whole program.
    """
    A, y, taus, above = pilot.A, pilot.y, pilot.taus, pilot.residuals > 0
    # A row far from the others moves further when the coefficients change.
    distances = np.abs(pilot.residuals) / (np.sqrt(np.einsum("ij,ij->i", A, A)) + 1e-300)
    kept = taus != taus[0]
    kept[np.argpartition(distances, count)[:count]] = True
    iterations = pilot.iterations
    for _ in range(_ATTEMPTS):
        rows = np.flatnonzero(kept)
        sides = [(side & ~kept).astype(np.float64) for side in (above, ~above)]
        pooled = InteriorPoint(
            np.asfortranarray(np.vstack([A[rows], *map(pilot.design.rmatvec, sides)])),
            np.append(y[rows], [np.einsum("i,i", side, y) for side in sides]),
            np.append(taus[rows], [taus[0], taus[0]]),
            pilot.b,
            pilot.max_iter - iterations,
        )
        optimum = _finish(pooled)
        iterations += optimum.iterations
        residuals = y - pilot.design.matvec(optimum.b)
        crossed = ~kept & ((residuals > 0) != above)
        if not optimum.converged or crossed.sum() > count:
            break
        if not crossed.any():
            exact, multipliers = np.zeros(len(y), bool), taus - ~above
            exact[rows], multipliers[rows] = optimum.exact[:-2], optimum.multipliers[:-2]
            return Optimum(optimum.b, exact, multipliers, iterations, True)
        kept |= crossed
    return None
