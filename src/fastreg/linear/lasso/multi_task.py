"""The multi-task elastic net, which `enet_path` fits when y has several columns."""

from collections.abc import Callable

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import eigh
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
    """Y is measured in `unit`s. The stopping rule is the single task's, with norms for sizes."""

    def __init__(
        self, problem: ColumnProblem, settings: Settings, unit: float, start: Floats | None
    ) -> None:
        self.design, self.settings, self.norms = problem.design, settings, np.sqrt(problem.square)
        self.Y, self.yy = problem.scaled_targets().T / unit, problem.yy.sum() / unit**2
        self.descent = BlockDescent(
            problem.working_set(0), problem.targets / unit, problem.xy / unit
        )
        self.W = np.zeros(problem.xy.shape) if start is None else start / unit * (self.norms > 0)
        self.descent.admit(np.flatnonzero(self.W.any(axis=0)), len(self.norms))
        self._correlate()

    def _correlate(self) -> None:
        residuals = self.Y - self.design.matmat(self.W)
        self.rss, self.C = np.square(residuals).sum(), self.design.rmatmat(residuals)
        self.sizes = _column_norms(self.W)

    def minimise(self, l1: float, l2: float) -> tuple[float, int, bool]:
        """Returns the gap, the rounds, and whether it converged."""
        tol, margin = self.settings.tol, 1.0
        for rounds in range(self.settings.max_iter + 1):
            gap, slopes = self._certify(l1, l2)
            noise = _ROUNDING * self.norms * (self.yy**0.5 + self.sizes @ self.norms)
            allowed = 100 * tol * (l1 + l2 * self.sizes) + tol * tol * self.yy**0.5 * self.norms
            converged = (slopes <= noise + allowed * (gap <= tol * self.yy)).all()
            if converged or rounds == self.settings.max_iter:
                break
            violators = np.flatnonzero(slopes > noise)
            strongest = violators[np.argsort(-slopes[violators])]
            self.descent.admit(strongest, 32 + int(np.count_nonzero(self.sizes)))
            # The gap is about the slopes times the sizes of the coefficients.
            needed = min(tol * self.yy / (self.sizes.sum() + 1e-300), allowed[violators].min())
            self.descent.run(self.W, l1, l2, margin * needed, _CYCLES_PER_ROUND)
            self._correlate()
            margin *= 0.5
        return gap, max(rounds, 1), bool(converged)

    def _certify(self, l1: float, l2: float) -> tuple[float, Floats]:
        """The duality gap, and the norm of each feature's slope."""
        W, sizes, C = self.W, self.sizes, self.C - l2 * self.W
        pulls, active = _column_norms(C), sizes > 0
        slopes = np.maximum(pulls - l1, 0.0)
        slopes[active] = _column_norms(C[:, active] - W[:, active] * (l1 / sizes[active]))
        if l1 == 0:
            curvature = l2 or np.where(self.norms > 0, self.norms**2, 1.0)
            return float(np.sum(slopes * (slopes / curvature)) / 2), slopes
        scale, rss = l1 / max(pulls.max(), l1), self.rss + l2 * (sizes @ sizes)
        gap = 0.5 * (1 - scale) ** 2 * rss + max(l1 * sizes.sum() - scale * np.vdot(C, W), 0.0)
        return float(gap), slopes


def _column_norms(matrix: Floats) -> Floats:
    return np.sqrt(np.einsum("tj,tj->j", matrix, matrix))
