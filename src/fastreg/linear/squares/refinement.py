"""Solutions from a reduction, refined against the rows where that gains digits."""

from math import ceil, log

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.simd import kernel
from fastreg.linear.squares.problem import Problem, Solution, group_by_alpha
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.tall import penalise, select_targets

# A large problem whose estimated error is below this is not worth another pass.
ACCEPTABLE_NOISE = 2e-12
# Up to this many values of X times targets, a pass costs microseconds and is always made.
_SMALL = 4096
# Well below rounding, so that coefficients which add little to the fit get all their digits too.
_REFINED_ERROR = 1e-22
_MAX_STEPS = 8


def solve_reduced(problem: Problem | None, reduction: Reduction) -> Solution:
    """The solution at the reduction's own penalty; unrefined if the rows are not at hand."""
    coef, intercept = reduction.solve()
    if problem is None:
        return Solution(coef, intercept, reduction)
    squares, noise = None, reduction.noise
    worthwhile = noise > ACCEPTABLE_NOISE or problem.design.n_features * problem.Y.size <= _SMALL
    if worthwhile and not reduction.products_underflow():
        residual_gradient = kernel("fastreg.linear.squares.residuals").residual_gradient
        # Each step multiplies the error by the noise.
        for _ in range(min(ceil(log(_REFINED_ERROR, min(noise, 0.1))) - 1, _MAX_STEPS)):
            sums = residual_gradient(problem.design, problem.Y, coef, intercept, reduction)
            squares = reduction.correct(coef, intercept, *sums)
    return Solution(coef, intercept, reduction, squares)


def solve_each(problem: Problem | None, reduction: Reduction, alphas: Floats) -> Solution:
    """The solution with a penalty for each target, none lower than the reduction's own."""
    coef, intercept = np.empty((len(alphas), reduction.n_features)), np.empty(len(alphas))
    for alpha, chosen in group_by_alpha(alphas):
        penalised = penalise(select_targets(reduction, chosen), alpha)
        part = solve_reduced(problem.for_targets(chosen) if problem else None, penalised)
        coef[chosen], intercept[chosen] = part.coef, part.intercept
    return Solution(coef, intercept, reduction)


def residual_squares(problem: Problem, solution: Solution, reduction: Reduction) -> Floats:
    """The weighted residual sum of squares of each target in an unpenalised fit."""
    if solution.residual_squares is not None:
        return solution.residual_squares
    rotated, p = reduction.rotated, reduction.n_features
    squares = reduction.total_squares - np.einsum("ij,ij->i", rotated, rotated)
    # That difference keeps under seven digits of a nearly perfect fit.
    for t in np.flatnonzero(squares < 1e7 * reduction.noise * reduction.total_squares):
        w = solution.coef[t]
        residuals = problem.design.variant(reduction.origin[:p], None).matvec(w)
        residuals += reduction.origin[p + t] + (reduction.offset[p + t] - reduction.offset[:p] @ w)
        residuals -= problem.Y[:, t]
        if problem.design.root_weights is not None:
            residuals *= problem.design.root_weights
        squares[t] = np.einsum("i,i", residuals, residuals)
    return squares
