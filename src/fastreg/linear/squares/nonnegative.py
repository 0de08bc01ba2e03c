"""Least squares and ridge with no coefficient below zero."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from fastreg._core.arrays import Floats
from fastreg._core.threads import blas_threads_for
from fastreg.linear.design import SparseDesign, make_design
from fastreg.linear.lasso.descent_path import DescentPath
from fastreg.linear.lasso.problem import unit_of
from fastreg.linear.lasso.working_set import GramWorkingSet
from fastreg.linear.row_summary import RowSummary
from fastreg.linear.squares.problem import Problem, Solution, centre, group_by_alpha
from fastreg.linear.squares.quasi_newton import QuasiNewton
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.tall import reduce_tall

# The active-set method adds one column at a time to a dense square of this side at most.
_LARGEST_SQUARE = 2000
_FEW_COLUMNS = 200
_MAX_ROUNDS = 100


def suits_active_set(problem: Problem, alphas: Floats) -> bool:
    """Whether `solve_nonnegative` needs no more than a modest square, or a copy of a dense X."""
    design = problem.design
    return design.n_features <= _LARGEST_SQUARE or not (
        isinstance(design, SparseDesign) or (problem.is_wide and alphas.any())
    )


def solve_nonnegative(
    problem: Problem, alphas: Floats, descent: QuasiNewton | None = None
) -> Solution:
    """The exact solution, by an active-set method on the reduced problem.

    Where SciPy's must serve, a `descent` is quicker on many columns, and is used if it can certify
    its answer.
    """
    if not problem.is_wide:
        reduction = reduce_tall(problem, 0.0, problem.epsilon(alphas.min()))
        if isinstance(reduction.summary, RowSummary):  # kept only if it is well conditioned
            coef = _solve_by_products(reduction.summary, problem.centred, alphas)
            if coef is not None:
                return Solution(coef, reduction.intercepts(coef), reduction, solver="nnls")
        return solve_reduced_nonnegative(reduction, alphas, descent)
    data = centre(problem)
    matrix = data.design.row_block(0, len(problem.Y))
    return _solve(matrix, data.targets.T, data.intercepts, alphas, descent)


def solve_reduced_nonnegative(
    reduction: Reduction, alphas: Floats, descent: QuasiNewton | None = None
) -> Solution:
    """`solve_nonnegative` from an unpenalised reduction."""
    triangle, basis = reduction.triangle, reduction.basis
    matrix = triangle if basis is None else triangle @ basis.T
    solution = _solve(matrix, reduction.rotated, reduction.intercepts, alphas, descent)
    return replace(solution, reduction=reduction)


def _solve_by_products(summary: RowSummary, centred: bool, alphas: Floats) -> Floats | None:
    """The lasso's method, which admits many columns at a time. None unless it ends exactly."""
    products = summary.products if centred else summary.products_about_zero()
    p = len(products) - len(alphas)
    coef, squares, ones = np.zeros((len(alphas), p)), products.diagonal().copy(), np.ones(p)
    for t, w in enumerate(coef):
        unit = unit_of(squares[p + t])
        xy, yy = products[p + t, :p] / unit, squares[p + t] / unit / unit
        members = GramWorkingSet(products[:p, :p], xy, squares[:p], yy)
        with blas_threads_for(p, threaded_from=64):
            path = DescentPath(members, ones, ones, True, 0.0, _MAX_ROUNDS)
            record, _, _, exact = path.run(alphas[t : t + 1], 0.0, 1.0, unit, None)
        if not exact[0]:
            return None
        features, values = record.table(p)
        w[features] = values[:, 0] * unit
    return coef


def _solve(
    matrix: Floats,
    targets: Floats,
    intercepts: Callable[[Floats], Floats],
    alphas: Floats,
    descent: QuasiNewton | None,
) -> Solution:
    p = matrix.shape[1]
    if descent is not None and alphas.all() and p > _FEW_COLUMNS and len(matrix):
        reduced = Problem(make_design(matrix), np.ascontiguousarray(targets.T), False)
        solution, _, certified = descent.solve(reduced, alphas)
        if certified:
            return replace(solution, intercept=intercepts(solution.coef))
    coef = np.zeros((len(alphas), p))
    for alpha, chosen in group_by_alpha(alphas):
        stacked = np.vstack([matrix, np.sqrt(alpha) * np.eye(p)]) if alpha else matrix
        norms = np.hypot.reduce(stacked, axis=0, initial=0)
        varying = np.flatnonzero(norms)
        scaled = stacked[:, varying] / norms[varying]
        for t in chosen if len(varying) else ():
            unit = np.abs(targets[t]).max(initial=0) or 1.0
            target = np.append(targets[t] / unit, np.zeros(len(stacked) - len(matrix)))
            coef[t, varying] = nnls(scaled, target, maxiter=30 * p)[0] * unit / norms[varying]
    return Solution(coef, intercepts(coef), solver="nnls")
