"""The multi-task elastic net, which `enet_path` fits when y has several columns."""

from collections.abc import Callable

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import eigh
from fastreg.linear.design import Design, make_design
from fastreg.linear.lasso.block_certificate import certify_blocks
from fastreg.linear.lasso.block_descent import BlockDescent
from fastreg.linear.lasso.elastic import Convergence, Settings
from fastreg.linear.lasso.problem import ColumnProblem, favours_gram, gram_problem, unit_of

_CYCLES_PER_ROUND = 20


def multi_task_problem(design: Design, Y: Floats) -> ColumnProblem:
    """The problem without an intercept; a tall one is replaced by a square one with its sums."""
    p = design.n_features
    if design.n_samples < 4 * (p + Y.shape[1]) or not favours_gram(design, paths=1):
        return ColumnProblem(design, Y, fit_intercept=False)
    tall = gram_problem(design, Y, fit_intercept=False)
    norms = np.sqrt(tall.products.diagonal())
    divisor = np.where(norms > 0, norms, 1.0)
    variances, axes = eigh(tall.products / divisor / divisor[:, None])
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
    coefs, gaps = np.empty((*problem.xy.shape, len(alphas))), np.empty(len(alphas))
    rounds, converged = np.empty(len(alphas), np.intp), np.empty(len(alphas), bool)
    with problem.blas_limit():
        solver = _Solver(problem, settings, unit, start)
        for k, strength in enumerate(alphas * problem.weight):
            l1, l2 = strength * l1_ratio / unit, strength * (1 - l1_ratio)
            gaps[k], rounds[k], converged[k] = solver.minimise(l1, l2)
            coefs[..., k] = solver.W * unit
            if tick:
                tick()
    tolerance = settings.tol * problem.yy.sum() / problem.weight
    return coefs, Convergence(gaps * (unit * unit / problem.weight), rounds, converged, tolerance)


class _Solver:
    """Y is measured in `unit`s."""

    def __init__(
        self, problem: ColumnProblem, settings: Settings, unit: float, start: Floats | None
    ) -> None:
        self.design, self.settings, self.norms = problem.design, settings, np.sqrt(problem.square)
        self.Y, self.yy = problem.scaled_targets().T / unit, problem.yy.sum() / unit**2
        self.descent = BlockDescent(
            problem.working_set(0), problem.targets / unit, problem.xy / unit
        )
        self.W = np.zeros(problem.xy.shape)
        if start is not None:
            self.W += start / unit * (self.norms > 0)
        self.descent.admit(np.flatnonzero(self.W.any(axis=0)), len(self.norms))
        self._correlate()

    def _correlate(self) -> None:
        residuals = self.Y - self.design.matmat(self.W)
        self.rss, self.C = float(np.vdot(residuals, residuals)), self.design.rmatmat(residuals)

    def minimise(self, l1: float, l2: float) -> tuple[float, int, bool]:
        """Returns the gap, the rounds, and whether it converged."""
        for rounds in range(self.settings.max_iter + 1):
            gap, converged, slopes, aim, support = certify_blocks(
                self.W, self.C, self.norms, l1, l2, self.rss, self.yy, self.settings.tol
            )
            if converged or rounds == self.settings.max_iter:
                break
            violators = slopes.nonzero()[0]
            self.descent.admit(violators[(-slopes[violators]).argsort()], 32 + support)
            self.descent.run(self.W, l1, l2, aim * 0.5**rounds, _CYCLES_PER_ROUND)
            self._correlate()
        return gap, max(rounds, 1), converged
