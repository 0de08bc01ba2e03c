"""Least squares and ridge with no coefficient below zero."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from fastreg._core.arrays import Floats
from fastreg.linear.design import SparseDesign, make_design
from fastreg.linear.squares.problem import Problem, Solution, centre, group_by_alpha
from fastreg.linear.squares.quasi_newton import QuasiNewton
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.tall import reduce_tall

# The active-set method adds one column at a time to a dense square of this side at most.
_LARGEST_SQUARE = 2000
_FEW_COLUMNS = 200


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

    With many columns a `descent` is quicker, and is used if it can certify its answer.
    """
    if not problem.is_wide:
        reduction = reduce_tall(problem, 0.0, problem.epsilon(alphas.min()))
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
