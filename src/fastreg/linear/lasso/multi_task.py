"""The multi-task elastic net, which `enet_path` fits when y has several columns."""

from collections.abc import Callable
from copy import copy

import numpy as np

from fastreg._core.arrays import Floats
from fastreg.linear.design import Design, make_design
from fastreg.linear.lasso.block_descent import BlockDescent
from fastreg.linear.lasso.elastic import Convergence, Settings
from fastreg.linear.lasso.problem import ColumnProblem, favours_gram, gram_problem, unit_of

_CYCLES_PER_ROUND = 20
_ROUNDING = 1e-14


def multi_task_problem(design: Design, Y: Floats) -> ColumnProblem:
    """The problem without an intercept; a tall one is replaced by a square one with its sums."""
    p = design.n_features
    if design.n_samples < 4 * (p + Y.shape[1]) or not favours_gram(design, paths=1):
        return ColumnProblem(design, Y, fit_intercept=False)
    tall = gram_problem(design, Y, fit_intercept=False)
    norms = np.sqrt(tall.products.diagonal())
    divisor = np.where(norms > 0, norms, 1.0)
    variances, axes = np.linalg.eigh(tall.products / divisor / divisor[:, None])
    rows = np.sqrt(np.maximum(variances, 0.0))[:, None] * axes.T * norms
    problem = ColumnProblem(make_design(rows[:, :p]), rows[:, p:].copy(), fit_intercept=False)
    problem.weight = tall.weight
    return problem


def solve_multi_task_path(
    problem: ColumnProblem,
    settings: Settings,
    alphas: Floats,
    l1_ratio: float,
    start: Floats | None,
    tick: Callable[[], object] | None,
) -> tuple[Floats, Convergence]:
    """The coefficients have shape (targets, features, alphas)."""
    unit = unit_of(problem.yy.sum())
    problem = copy(problem)
    problem.targets, problem.xy, problem.yy = (
        problem.targets / unit,
        problem.xy / unit,
        problem.yy / unit**2,
    )
    W = np.zeros(problem.xy.shape) if start is None else start / unit * (problem.square > 0)
    coefs, gaps = np.empty((*W.shape, len(alphas))), np.empty(len(alphas))
    rounds, converged = np.empty(len(alphas), np.intp), np.empty(len(alphas), bool)
    for k, strength in enumerate(alphas * problem.weight):
        l1, l2 = strength * l1_ratio / unit, strength * (1 - l1_ratio)
        gaps[k], rounds[k], converged[k] = _minimise(problem, settings, W, l1, l2)
        coefs[..., k] = W * unit
        if tick:
            tick()
    scale = unit * unit / problem.weight
    return coefs, Convergence(
        gaps * scale, rounds, converged, settings.tol * problem.yy.sum() * scale
    )


def _minimise(
    problem: ColumnProblem, settings: Settings, W: Floats, l1: float, l2: float
) -> tuple[float, int, bool]:
    """Improve W in place. The stopping rule is the single task's, with norms for magnitudes."""
    tol, yy = settings.tol, problem.yy.sum()
    least_gain = 1e-3 * tol * yy
    for rounds in range(settings.max_iter + 1):
        gap, slopes, sizes = _certify(problem, W, l1, l2)
        noise = _ROUNDING * np.sqrt(problem.square) * (yy**0.5 + sizes @ np.sqrt(problem.square))
        allowed = 100 * tol * (l1 + l2 * sizes) + tol * tol * np.sqrt(problem.square * yy)
        converged = (slopes <= noise + allowed * (gap <= tol * yy)).all()
        if converged or rounds == settings.max_iter:
            break
        support = np.count_nonzero(sizes)
        priority = np.where(sizes > 0, np.inf, slopes * (problem.square > 0))
        chosen = np.sort(np.argsort(-priority)[: min(2 * support + 32, np.count_nonzero(priority))])
        if len(chosen) == support:
            least_gain *= 1e-2
        members = problem.working_set(0)
        members.start_from(np.bincount(chosen, minlength=len(sizes)).astype(np.float64))
        block = np.ascontiguousarray(W[:, chosen].T)
        BlockDescent(members, problem.targets, l1, l2).run(block, least_gain, _CYCLES_PER_ROUND)
        W[:, chosen] = block.T
    return gap, max(rounds, 1), bool(converged)


def _certify(
    problem: ColumnProblem, W: Floats, l1: float, l2: float
) -> tuple[float, Floats, Floats]:
    """The duality gap, and for each feature the norms of its slope and its coefficients."""
    residuals = [problem.residual(coef, target) for target, coef in enumerate(W)]
    C = np.array([problem.design.rmatvec(residual) for residual in residuals]) - l2 * W
    sizes, pulls = np.linalg.norm(W, axis=0), np.linalg.norm(C, axis=0)
    directions = W / np.where(sizes > 0, sizes, 1.0)
    slopes = np.where(
        sizes > 0, np.linalg.norm(C - l1 * directions, axis=0), np.maximum(pulls - l1, 0.0)
    )
    if l1 == 0:
        curvature = l2 or np.where(problem.square > 0, problem.square, 1.0)
        return float(np.sum(slopes * (slopes / curvature)) / 2), slopes, sizes
    scale = l1 / max(pulls.max(), l1)
    rss = np.square(residuals).sum() + l2 * (sizes @ sizes)
    gap = 0.5 * (1 - scale) ** 2 * rss + max(l1 * sizes.sum() - scale * np.sum(C * W), 0.0)
    return float(gap), slopes, sizes
