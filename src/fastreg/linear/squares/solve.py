"""Chooses the route to the solution of a least squares or ridge problem."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastreg._core.arrays import Floats
from fastreg.linear.design import SparseDesign
from fastreg.linear.row_summary import RowSummary
from fastreg.linear.squares.conjugate_gradients import solve_iteratively
from fastreg.linear.squares.nonnegative import solve_nonnegative, suits_active_set
from fastreg.linear.squares.problem import Problem, Solution, centre
from fastreg.linear.squares.quasi_newton import QuasiNewton
from fastreg.linear.squares.refinement import solve_each, solve_reduced
from fastreg.linear.squares.tall import reduce_tall
from fastreg.linear.squares.wide import affords_dense_copy, inner_products, reduce_wide, solve_dual

# For sparse X: the side up to which a square matrix is always factored, and beyond which never.
ALWAYS_FACTORED = 1000
LARGEST_FACTORED = 8192
# Fewer iterations than this are unlikely to be enough.
_FEWEST_ITERATIONS = 40


def solve(
    problem: Problem, alpha: float | Floats, tol: float | None = None, max_iter: int | None = None
) -> Solution:
    """Solve for one penalty, or for one per target. `tol` and `max_iter` limit any iterations."""
    if isinstance(problem.design, SparseDesign):
        return _solve_sparse(problem, alpha, tol, max_iter)
    solution = solve_directly(problem, alpha)
    assert solution is not None
    return solution


def solve_directly(
    problem: Problem,
    alpha: float | Floats,
    summary: RowSummary | None = None,
    products: Floats | None = None,
) -> Solution | None:
    """None if the only accurate way is to make a large sparse X dense.

    A tall problem's `summary`, or a wide one's row `products`, spares a pass over X.
    """
    lowest = alpha if isinstance(alpha, float) else float(alpha.min())
    epsilon = problem.epsilon(lowest)
    if problem.is_wide:
        data, alphas = centre(problem), np.full(problem.Y.shape[1], alpha)
        products = inner_products(data.design) if products is None else products
        solution = solve_dual(problem, data, products, alphas)
        if solution is not None or not affords_dense_copy(problem.design):
            return solution
        reduction = reduce_wide(problem, data, epsilon)
        if alphas.any():
            return solve_each(problem, reduction, alphas)
        return solve_reduced(problem, reduction)
    reduction = reduce_tall(problem, lowest, epsilon, summary)
    if isinstance(alpha, float):
        return solve_reduced(problem, reduction)
    return solve_each(problem, reduction, alpha)


def _solve_sparse(
    problem: Problem, alpha: float | Floats, tol: float | None, max_iter: int | None
) -> Solution:
    """Iterate for as long as factoring would take, and then factor if that is possible."""
    design, alphas = problem.design, np.full(problem.Y.shape[1], alpha)
    side = min(design.n_samples, design.n_features)
    if side <= LARGEST_FACTORED:
        # Both costs in the time that an iteration spends on one stored value.
        stored, length = design.X.nnz, max(design.n_samples, design.n_features)
        factoring = side**3 / 100 + 10 * side**2 + stored**2 / length
        budget = int(factoring / (len(alphas) * (stored + 4 * design.n_features + 20_000)))
        budget = min(budget, max_iter or budget)
        # Without a penalty, inference needs the factor.
        if budget >= _FEWEST_ITERATIONS and (side > ALWAYS_FACTORED or alphas.all()):
            iterated, converged = solve_iteratively(problem, centre(problem), alphas, tol, budget)
            if converged:
                return iterated
        if (solution := solve_directly(problem, alpha)) is not None:
            return solution
    budget = max_iter or 10 * side + 1000
    solution, converged = solve_iteratively(problem, centre(problem), alphas, tol, budget)
    if not converged:
        _warn_unconverged(solution)
    return solution


def solve_by_descent(problem: Problem, alphas: Floats, descent: QuasiNewton) -> Solution:
    """Solve by a quasi-Newton method.

    Where that cannot certify its answer, and the user set no limit on it, an exact one takes over.
    """
    limited = descent.tol is not None or descent.max_iter is not None
    has_exact = not descent.positive or suits_active_set(problem, alphas)
    # Without a penalty nothing can be certified, nor would the solution be the shortest.
    if alphas.all() or not has_exact:
        solution, stationary, certified = descent.solve(problem, alphas)
        if certified or limited or not has_exact:
            if not stationary:
                _warn_unconverged(solution)
            return solution
    return solve_nonnegative(problem, alphas) if descent.positive else solve(problem, alphas)


def solve_positive(
    problem: Problem, alphas: Floats, tol: float | None = None, max_iter: int | None = None
) -> Solution:
    """Solve with no coefficient below zero."""
    if suits_active_set(problem, alphas):
        return solve_nonnegative(problem, alphas)
    return solve_by_descent(problem, alphas, QuasiNewton("L-BFGS", True, tol, max_iter))


def _warn_unconverged(solution: Solution) -> None:
    warnings.warn(
        f"The {solution.solver} solver did not converge in {max(solution.iterations or [0])} "
        "iterations. Allow more, bring the columns of X to similar scales, or raise the penalty.",
        ConvergenceWarning,
        stacklevel=4,
    )
