"""Which columns are dependent, and the space in which the shortest solution lies.

No cutoff on singular values can decide this: it would depend on the units of the columns, and
their rounding depends on their distance from zero. Here columns are dependent if changing each
within its own rounding could make a combination of them vanish. So every function takes
triangles whose columns have been divided by their rounding.
"""

from math import sqrt

import numpy as np
from scipy.linalg import cholesky, lu, solve_triangular
from scipy.linalg.lapack import dtrtri

from fastreg._core.arrays import Floats, Indices
from fastreg._core.precision import EPSILON
from fastreg._core.threads import blas_threads_for

# Stands in for the rounding of a column of zeros.
_LEAST_ROUNDING = 1e-300
# A dependence among more columns than this is not refitted after tidying.
_LARGEST_REFIT = 32


def arithmetic_error(length: int) -> float:
    """A bound on the relative error that factoring leaves in columns of this length."""
    return (16 + 4 * sqrt(length)) * EPSILON


def column_rounding(
    norms: Floats, mean: Floats, weight: float, epsilon: float, error: float
) -> Floats:
    """The norm of the change in each column that its storage and the arithmetic can explain."""
    return epsilon * np.hypot(norms, sqrt(weight) * mean) + error * norms + _LEAST_ROUNDING


def invert(triangle: Floats) -> Floats:
    with blas_threads_for(len(triangle)):
        return dtrtri(triangle)[0] if len(triangle) else triangle


def count_independent(triangle: Floats) -> int:
    """The number of leading columns that are independent."""
    count = _first(np.abs(triangle.diagonal()) <= 1)
    # Column j of the inverse combines the columns up to j into a vector of length one.
    with np.errstate(all="ignore"):
        return _first(~(np.abs(invert(triangle[:count, :count])).sum(axis=0) < 1))


def _first(flags: np.ndarray) -> int:
    return int(np.append(flags, True).argmax())


def row_space(trapezoid: Floats, order: Indices, rounding: Floats) -> Floats:
    """Orthonormal columns that span the rows of X, in the user's units.

    `trapezoid` is the leading rows of the factor of the columns taken in `order`, one row for
    each independent column. Columns outside every dependence are not mixed with any others.
    """
    rank, p = trapezoid.shape
    if rank == 0:
        return np.zeros((p, 0))
    kept, dependent = order[:rank], order[rank:]
    # X[:, dependent] = X[:, kept] @ relations
    relations = _relations(trapezoid[:, :rank], trapezoid[:, rank:])
    relations = relations * rounding[dependent] / rounding[kept, None]
    if np.abs(relations).max() > 2:
        # Express the small columns by the large ones, or the basis would be ill conditioned.
        places, lower, _ = lu(np.vstack([-relations, np.eye(p - rank)]), p_indices=True)
        order = order[np.argsort(places)]
        dependent, kept = order[: p - rank], order[p - rank :]
        head, tail = lower[: p - rank], lower[p - rank :]
        relations = -solve_triangular(head, tail.T, trans="T", lower=True).T
    basis = np.zeros((p, rank))
    basis[kept, np.arange(rank)] = 1
    basis[dependent] = relations.T
    tangled = np.flatnonzero(relations.any(axis=1))
    if len(tangled):
        factor = cholesky(np.eye(len(tangled)) + relations[tangled] @ relations[tangled].T)
        basis[:, tangled] = solve_triangular(factor, basis[:, tangled].T, trans="T").T
    return basis


def _relations(head: Floats, tail: Floats) -> Floats:
    """Solve ``head @ T = tail``, with exact zeros in T wherever rounding allows.

    Noise in T would let the shortest solution trade a large coefficient of a column in small
    units against those of columns to which it is not related.
    """
    relations = solve_triangular(head, tail)
    slack = 1 + np.abs(relations).sum(axis=0)
    needed = np.abs(relations) > np.outer(np.linalg.norm(invert(head), axis=1), slack)
    tidy = relations * needed
    for j in np.flatnonzero(np.linalg.norm(head @ tidy - tail, axis=0) > slack):
        support = np.flatnonzero(needed[:, j])
        if 0 < len(support) <= _LARGEST_REFIT:
            q, r = np.linalg.qr(head[:, support])
            tidy[support, j] = solve_triangular(r, q.T @ tail[:, j])
        if np.linalg.norm(head @ tidy[:, j] - tail[:, j]) > slack[j]:
            tidy[:, j] = relations[:, j]
    return tidy
