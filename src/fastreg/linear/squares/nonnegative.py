"""Least squares and ridge with no coefficient below zero."""

import numpy as np
from scipy.linalg.lapack import dpocon

from fastreg._core.arrays import Floats
from fastreg._core.symmetric import cholesky_in_place
from fastreg._core.threads import SingleThreadedBlas
from fastreg.linear.design import DenseDesign, SparseDesign
from fastreg.linear.lasso.dense_columns import DenseWorkingSet
from fastreg.linear.lasso.descent_path import DescentPath
from fastreg.linear.squares.lawson_hanson import nonnegative_least_squares
from fastreg.linear.squares.problem import Problem, Solution, centre, group_by_alpha
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.tall import reduce_tall

# The active-set methods work on a dense square of this side at most, or on a copy of a dense X.
_LARGEST_SQUARE = 2000
_FEW_COLUMNS = 300
_MAX_ROUNDS = 1000
# Cross-products of unit columns lose the digits of their least eigenvalue. Six may go.
_LEAST_EIGENVALUE = 1e-6
_LEAST_MARGIN = 1e-10


def suits_active_set(problem: Problem, alphas: Floats) -> bool:
    """Whether `solve_nonnegative` needs no more than a modest square, or a copy of a dense X."""
    design = problem.design
    return design.n_features <= _LARGEST_SQUARE or not (
        isinstance(design, SparseDesign) or (problem.is_wide and alphas.any())
    )


def solve_nonnegative(problem: Problem, alphas: Floats) -> Solution:
    """The exact solution, by an active-set method on the reduced problem."""
    if not problem.is_wide:
        reduction = reduce_tall(problem, 0.0, problem.epsilon(alphas.min()))
        return solve_reduced_nonnegative(reduction, alphas)
    data = centre(problem)
    coef = _solve(data.design.row_block(0, len(problem.Y)), data.targets.T, alphas)
    return Solution(coef, data.intercepts(coef), solver="nnls")


def solve_reduced_nonnegative(reduction: Reduction, alphas: Floats) -> Solution:
    """`solve_nonnegative` from an unpenalised reduction."""
    triangle, basis = reduction.triangle, reduction.basis
    coef = _solve(triangle if basis is None else triangle @ basis.T, reduction.rotated, alphas)
    return Solution(coef, reduction.intercepts(coef), reduction, solver="nnls")


def _solve(matrix: Floats, targets: Floats, alphas: Floats) -> Floats:
    (m, p), coef = matrix.shape, np.zeros((len(alphas), matrix.shape[1]))
    if m == 0:
        return coef
    sizes = np.abs(matrix).max(axis=0)
    scaled = matrix / np.where(sizes, sizes, 1)
    lengths = sizes * np.sqrt(np.einsum("ij,ij->j", scaled, scaled))
    for alpha, chosen in group_by_alpha(alphas):
        norms = np.hypot(lengths, np.sqrt(alpha))
        norms[norms == 0] = 1
        A, ridge = np.divide(matrix, norms, out=scaled), np.sqrt(alpha) / norms
        # With many more columns than rows the fit is often perfect, and its support singular.
        try_products = p > _FEW_COLUMNS and (alpha > 0 or p < 2.5 * m)
        for t in chosen:
            unit = np.abs(targets[t]).max() or 1.0
            y, w = targets[t] / unit, None
            if try_products:
                with SingleThreadedBlas():
                    w = _by_products(A, y, ridge**2)
            if w is None:
                w = _by_orthogonal_steps(A, y, ridge)
            coef[t] = w * unit / norms
    return coef


def _by_products(A: Floats, y: Floats, penalties: Floats) -> Floats | None:
    """The lasso's method, which admits many columns at a time. None if it could not be trusted."""
    design, p = DenseDesign(A, None, None, None), A.shape[1]
    squares = np.einsum("ij,ij->j", A, A)
    members = DenseWorkingSet(design, y, design.rmatvec(y), squares, float(y @ y), None)
    path = DescentPath(members, np.ones(p), penalties, True, 0.0, _MAX_ROUNDS)
    record, _, _, exact = path.run(np.ones(1), 0.0, 1.0, 1.0, None)
    support, values = record.table(p)
    w = np.zeros(p)
    w[support] = values[:, 0]
    if exact[0] and penalties.min() > _LEAST_EIGENVALUE:
        return w
    # Else the support must be well conditioned, and every other column clearly left out.
    pulls = design.rmatvec(y - design.matvec(w))[(w == 0) & (squares > 0)]
    if not exact[0] or (pulls > -_LEAST_MARGIN * (np.linalg.norm(y) + w.sum())).any():
        return None
    if len(support) == 0:
        return w
    columns = A[:, support]
    products = columns.T @ columns + np.diag(penalties[support])
    trusted = cholesky_in_place(products) and dpocon(products.T, 1.0, "L")[0] > _LEAST_EIGENVALUE
    return w if trusted else None


def _by_orthogonal_steps(A: Floats, y: Floats, ridge: Floats) -> Floats:
    if ridge.any():
        A, y = np.vstack([A, np.diag(ridge)]), np.append(y, np.zeros(len(ridge)))
    return nonnegative_least_squares(np.ascontiguousarray(A.T), y)
