"""Conjugate gradients on the normal equations, for sparse problems too large to factor."""

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from fastreg._core.arrays import Floats
from fastreg._core.threads import SingleThreadedBlas, parallel_map, row_blocks
from fastreg.linear.design import SparseDesign
from fastreg.linear.squares.problem import Centred, Problem, Solution
from fastreg.linear.squares.products import normal_product
from fastreg.linear.squares.rank import arithmetic_error, column_rounding

# With a penalty, |gradient| / alpha bounds the error, and this share of |w| is accepted.
CERTIFIED_ERROR = 1e-8
# Otherwise the scaled gradient must fall by this factor, which is as far as rounding lets it.
_GRADIENT_FLOOR = 1e-13
# A share of a vector that lies in the null space of X is taken to be real above this.
_NULL_SHARE = 1e-6
# Both as multiples of the median column's sum of squares.
_SMALL_COLUMN = 5.0
_WEAK_PENALTY = 1e-3
_TASK_VALUES = 1 << 18


class _OutOfIterations(Exception):
    """Carries the last iterate."""


class _NormalEquations:
    """A'A + alpha I, with a budget of products."""

    def __init__(self, data: Centred, epsilon: float, budget: int) -> None:
        assert isinstance(data.design, SparseDesign)
        self.design, self.budget, self.used = data.design, budget, 0
        self.design.prepare_rows()
        n, p = self.design.n_samples, self.design.n_features
        rounding = column_rounding(
            data.norms, data.origin[:p], data.weight, epsilon, arithmetic_error(n)
        )
        self.varying = data.norms > rounding
        self.squares = np.where(self.varying, data.norms**2, np.inf)
        # Each task clears and returns p sums. A power of two shares out evenly.
        affordable = self.design.X.nnz // max(_TASK_VALUES, 4 * p)
        blocks = row_blocks(n, -(-n // 2 ** min(max(affordable.bit_length() - 1, 0), 4)))
        self.tasks = [(*rows, np.empty(p)) for rows in blocks]

    def apply(self, v: Floats, alpha: float) -> Floats:
        """The product, in an array that the next call overwrites."""
        design, shift = self.design, self.design.implicit_center
        offset = ddot(shift, v)
        totals = parallel_map(
            lambda task: normal_product(design, v, offset, *task), self.tasks, design.n_jobs
        )
        product = self.tasks[0][2]
        for *_, part in self.tasks[1:]:
            daxpy(part, product)
        daxpy(shift, product, a=-sum(totals))
        return daxpy(v, product, a=alpha)

    def solve(
        self, gradient: Floats, alpha: float, tol: float | None, least_square: float = 0.0
    ) -> tuple[Floats, bool]:
        """The solution, and whether its error is certified.

        Columns are scaled to one norm, except that those below `least_square` share one scale.
        """
        scales = 1 / (self.squares + alpha)
        preconditioner = 1 / (np.maximum(self.squares, least_square) + alpha)
        w, residual = np.zeros(len(gradient)), gradient * self.varying
        direction, work = preconditioner * residual, np.empty(len(gradient))
        product_size = ddot(residual, direction)
        size = ddot(residual, scales * residual)
        enough = (tol or _GRADIENT_FLOOR) ** 2 * size
        while size > enough:
            if self.used >= self.budget:
                raise _OutOfIterations(w)
            self.used += 1
            image = self.apply(direction, alpha)
            curvature = ddot(direction, image)
            if not curvature > 0:
                raise _OutOfIterations(w)
            daxpy(direction, w, a=product_size / curvature)
            daxpy(image, residual, a=-product_size / curvature)
            if ddot(residual, residual) < (CERTIFIED_ERROR * alpha) ** 2 * ddot(w, w):
                return w, True
            np.multiply(preconditioner, residual, out=work)
            previous, product_size = product_size, ddot(residual, work)
            direction, work = daxpy(direction, work, a=product_size / previous), direction
            size = ddot(residual, np.multiply(scales, residual, out=work))
        return w, False

    def null_part(self, v: Floats) -> Floats:
        """The projection of v on the null space of A, orthogonal in the scaled variables."""
        return v - self.solve(self.apply(v, 0.0), 0.0, None)[0]

    def shorten(self, w: Floats) -> Floats:
        """The shortest vector with the image of w, by conjugate gradients in the null space."""
        if not w.any():
            return w
        # Both are made free of units, since w / squares could leave the range of doubles.
        unit, squares = np.abs(w).max(), self.squares / np.median(self.squares[self.varying])
        w, scales = w / unit, squares**-0.5
        probe = self.null_part(scales * np.cos(np.arange(len(w)) ** 2))
        tangled = self.varying & (np.abs(probe) > _NULL_SHARE * scales)
        direction, previous = np.zeros(len(w)), np.inf
        while tangled.any():
            descent = tangled * w / squares
            projected = tangled * self.null_part(descent)
            size = np.sum((projected[tangled] / scales[tangled]) ** 2)
            if size <= _NULL_SHARE**3 * ddot(descent, w):
                break
            direction, previous = projected + size / previous * direction, size
            w = w - size / ddot(direction, direction) * direction
        return unit * w


def solve_iteratively(
    problem: Problem, data: Centred, alphas: Floats, tol: float | None, budget: int
) -> tuple[Solution, bool]:
    """The solution, and whether every target converged within `budget` iterations."""
    system = _NormalEquations(data, problem.epsilon(alphas.min()), budget)
    coef, iterations, converged = np.zeros((len(alphas), data.design.n_features)), [], True
    wide = int(system.varying.sum()) >= data.design.n_samples
    with SingleThreadedBlas():
        for w, y, alpha in zip(coef, data.targets.T, alphas, strict=True):
            system.used = 0
            try:
                _solve_target(system, w, y, alpha, tol, wide)
            except _OutOfIterations:
                converged = False
            iterations.append(system.used)
    solution = Solution(coef, data.intercepts(coef), iterations=iterations, solver="sparse_cg")
    return solution, converged


def _solve_target(
    system: _NormalEquations, w: Floats, y: Floats, alpha: float, tol: float | None, wide: bool
) -> None:
    design, unit = system.design, np.abs(y).max() or 1.0
    # Scaling the columns leads out of the row space of X. The null space of a tall X is small, and
    # `shorten` leads back. That of a wide one lies mostly among its small columns, which are left
    # unscaled, and all of them if the penalty is too weak to lead back.
    least_square, squares = 0.0, system.squares[system.varying]
    if wide:
        typical = np.median(squares)
        least_square = _SMALL_COLUMN * typical if alpha > _WEAK_PENALTY * typical else squares.max()
    gradient = design.rmatvec(y / unit)
    try:
        solution, certified = system.solve(gradient, alpha, tol, least_square)
    except _OutOfIterations as stop:
        w[:] = unit * stop.args[0]
        raise
    w[:] = unit * solution
    if not (certified or wide or tol):
        w[:] = unit * system.shorten(solution)
