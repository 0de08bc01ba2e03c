"""From a nearly optimal interior point to an optimal vertex, where rows are fitted exactly."""

import numpy as np
from scipy.linalg import solve_triangular

from fastreg._core.arrays import Features, Floats
from fastreg._core.factorisations import pivoted_qr
from fastreg.linear.design import make_design
from fastreg.linear.pinball.interior_point import InteriorPoint, typical_size

# A unit row this close to the span of others adds no constraint.
_DEPENDENT = 1e-9
# The objective may rise by this share of a typical residual for each row.
_SLACK = 1e-11


def find_vertex(point: InteriorPoint) -> tuple[Floats, np.ndarray]:
    """The coefficients, and a mask of the rows that they fit exactly."""
    A, residuals = point.A, point.residuals
    lengths = np.sqrt(np.einsum("ij,ij->i", A, A))
    # Of a row's residual and its multiplier's distance from a bound, one tends to zero.
    interior = point.slacks.min(axis=0)
    # A short row, such as that of a tiny penalty, has a small residual wherever the fit is.
    scale = point.scale * np.minimum(lengths / typical_size(lengths[lengths > 0]), 1)
    exact = np.abs(residuals) < interior * scale
    step, free = np.zeros(A.shape[1]), np.eye(A.shape[1])
    if exact.any():
        rows = np.flatnonzero(exact)
        confidence = np.sqrt(interior[rows])
        scales = confidence / lengths[rows]
        q, r, order = pivoted_qr(A[rows].T * scales, check_finite=False)
        chosen = order[: min(r.shape)]
        rank = np.append(np.abs(r.diagonal()) < _DEPENDENT * confidence[chosen], True).argmax()
        wanted = (residuals[rows] * scales)[chosen[:rank]]
        step = q[:, :rank] @ solve_triangular(r[:rank, :rank], wanted, trans="T")
        free = q[:, rank:]

    # If the solution is not unique, walk across the optimal face, gaining a row at each wall.
    fixed = exact.copy()
    while free.shape[1]:
        remaining, rates = residuals - A @ step, A @ free[:, 0]
        moving = np.flatnonzero(~fixed & (np.abs(rates) > _DEPENDENT * lengths))
        if len(moving) == 0:
            break
        distances = remaining[moving] / rates[moving]
        nearest = np.abs(distances).argmin()
        step += distances[nearest] * free[:, 0]
        fixed[moving[nearest]] = True
        free = _orthogonal_to(free, A[moving[nearest]])

    moved = A @ step
    if _objective_change(point.taus, residuals, moved) > _SLACK * len(A) * point.scale:
        return point.b, exact
    return point.b + step, fixed | (np.abs(residuals - moved) < _SLACK * scale)


def polish(
    X: Features, y: Floats, coef: Floats, intercept: float, centred: bool
) -> tuple[Floats, float]:
    """Take out the rounding of the change of variables, given the rows that the vertex fits."""
    if len(y) == 0:
        return coef, intercept
    used = np.flatnonzero(coef)
    rows = make_design(X[:, used]).row_block(0, len(y)) if len(used) else np.zeros((len(y), 0))
    differences, rises = rows - centred * rows[0], y - centred * y[0]
    residuals = rises - differences @ coef[used]
    if np.abs(residuals).max() > _SLACK * (np.abs(differences) @ np.abs(coef[used])).max():
        return coef, intercept
    sizes = np.abs(differences).max(axis=0)
    sizes[sizes == 0] = 1
    coef = coef.copy()
    coef[used] += np.linalg.lstsq(differences / sizes, residuals, rcond=_DEPENDENT)[0] / sizes
    return coef, y[0] - rows[0] @ coef[used] if centred else 0.0


def _orthogonal_to(free: Floats, row: Floats) -> Floats:
    """The part of an orthonormal basis that is orthogonal to a row, by one reflection."""
    normal = row @ free
    normal[0] += np.copysign(np.linalg.norm(normal), normal[0])
    return (free - np.outer(free @ normal, normal * (2 / (normal @ normal))))[:, 1:]


def _objective_change(taus: Floats, residuals: Floats, moved: Floats) -> float:
    """Summed without the residuals that keep their signs, so that outliers add no rounding."""
    after = residuals - moved
    crossed = (after < 0) != (residuals < 0)
    return float(np.abs(after[crossed]).sum() - (taus - (residuals < 0)) @ moved)
