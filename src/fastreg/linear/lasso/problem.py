"""The least-squares part of a lasso, held as a Gram matrix or as the columns of a design."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from math import frexp, ldexp
from typing import Self

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.inputs import reject_non_finite, reject_underflow
from fastreg._core.precision import EPSILON, SMALLEST_SQUARE
from fastreg._core.threads import SingleThreadedBlas
from fastreg.linear.design import DenseDesign, Design, make_design
from fastreg.linear.lasso.dense_columns import DenseWorkingSet
from fastreg.linear.lasso.sketch import Sketch
from fastreg.linear.lasso.sparse_columns import SparseWorkingSet
from fastreg.linear.lasso.working_set import GramWorkingSet, WorkingSet
from fastreg.linear.moments import column_moments
from fastreg.linear.row_summary import RowSummary, summarise


class Problem(ABC):
    """Sums over the weighted rows of X and Y, centred if there is an intercept.

    `xy` and `yy` have a row and an entry for each target. `square` is the diagonal of X'X, and
    exactly zero for a column that can explain nothing.
    """

    weight: float
    x_center: Floats
    y_center: Floats
    square: Floats
    xy: Floats
    yy: Floats
    summary: RowSummary | None = None

    @abstractmethod
    def working_set(self, target: int, unit: float = 1.0) -> WorkingSet:
        """An empty set, with y measured in `unit`s."""

    @abstractmethod
    def correlations(self, coef: Floats, target: int) -> Floats:
        """X'(y - X coef)"""

    def intercept(self, coef: Floats) -> Floats:
        """For `coef` with a row per target."""
        return self.y_center - np.einsum("tj,j->t", coef, self.x_center)

    @property
    def is_small(self) -> bool:
        """Whether a solve is over before a thread could help."""
        return len(self.square) <= 64

    def blas_limit(self) -> AbstractContextManager[object]:
        """The solvers' BLAS calls are short, and BLAS's idle threads would spin between them."""
        return nullcontext() if self.is_small else SingleThreadedBlas()

    def _set_moments(self, mean: Floats, scatter: Floats, p: int, fit_intercept: bool) -> None:
        """From the means of [X Y] and the sums of squares about them."""
        if self.weight < SMALLEST_SQUARE**0.5:
            reject_underflow("sample_weight")
        sizes = np.abs(mean)
        constant = np.sqrt(np.abs(scatter) / self.weight) <= EPSILON * sizes
        scatter = np.where(constant, 0.0, scatter)
        center = mean * fit_intercept
        squares = scatter if fit_intercept else scatter + self.weight * mean * mean
        self.mean, self.x_center, self.y_center = mean[:p], center[:p], center[p:]
        self.square, self.yy, self.scatter = squares[:p], squares[p:], scatter[:p]
        # The mean survives where the squares do not. One such column among others is penalised
        # to zero anyway.
        self.vanished = (scatter < SMALLEST_SQUARE) & (sizes > 0) & (sizes < SMALLEST_SQUARE**0.5)
        if self.vanished.any():
            if self.vanished[p:].any():
                reject_underflow("y")
            if self.square.max() < SMALLEST_SQUARE:
                reject_underflow("X")

    def deviations(self) -> Floats:
        """The standard deviation of each column, or 1 if it is constant."""
        if self.vanished.any():
            reject_underflow("a column of X")
        return np.where(self.scatter > 0, np.sqrt(self.scatter / self.weight), 1.0)


class GramProblem(Problem):
    def __init__(self, summary: RowSummary, n_features: int, fit_intercept: bool) -> None:
        p, self.weight, self.summary = n_features, summary.weight, summary
        self._set_moments(summary.mean, summary.products.diagonal(), p, fit_intercept)
        self.products = np.ascontiguousarray(
            summary.products if fit_intercept else summary.products_about_zero()
        )
        self.xy = self.products[p:, :p]

    def working_set(self, target: int, unit: float = 1.0) -> WorkingSet:
        p, xy, yy = len(self.square), self.xy[target] / unit, self.yy[target] / unit**2
        return GramWorkingSet(self.products[:p, :p], xy, self.square, yy)

    def correlations(self, coef: Floats, target: int) -> Floats:
        return self.xy[target] - self.products[: len(coef), : len(coef)] @ coef


class ColumnProblem(Problem):
    sketch: Sketch | None = None

    def __init__(self, design: Design, Y: Floats, fit_intercept: bool) -> None:
        weights, targets = design.weights, make_design(Y, None, design.weights)
        self.weight = float(design.n_samples if weights is None else weights.sum())
        with np.errstate(all="ignore"):
            x, y = (column_moments(part, self.weight) for part in (design, targets))
            mean, scatter = np.append(x.mean, y.mean), np.append(x.scatter, y.scatter)
            uncentred = 0.0 if fit_intercept else self.weight * np.square(mean).sum()
            if not np.isfinite(scatter.max() + uncentred):
                reject_non_finite(X=design.X, y=Y)
        self._set_moments(mean, scatter, design.n_features, fit_intercept)
        self.design = design.variant(self.x_center, weights)
        self.targets = np.ascontiguousarray((Y - self.y_center).T)
        self.xy = np.array([self.design.rmatvec(y) for y in self.scaled_targets()])

    def scaled_targets(self) -> Floats:
        scale = self.design.root_weights
        return self.targets if scale is None else self.targets * scale

    def with_sketch(self) -> Self:
        """Prepare for many passes over X, if that pays."""
        design = self.design
        if isinstance(design, DenseDesign) and design.n_samples * design.n_features > 20_000:
            self.sketch = Sketch(design)
        return self

    def working_set(self, target: int, unit: float = 1.0) -> WorkingSet:
        y, xy, yy = self.targets[target] / unit, self.xy[target] / unit, self.yy[target] / unit**2
        sums = y, xy, self.square, yy
        if isinstance(self.design, DenseDesign):
            return DenseWorkingSet(self.design, *sums, self.sketch)
        return SparseWorkingSet(self.design, *sums, self.weight * (self.mean - self.x_center))

    def correlations(self, coef: Floats, target: int) -> Floats:
        return self.design.rmatvec(self.scaled_targets()[target] - self.design.matvec(coef))


def unit_of(square: float) -> float:
    """A power of two near the root, by which y is divided to keep the solvers' steps in range."""
    return ldexp(1.0, frexp(square)[1] // 2)


def favours_gram(design: Design, paths: int) -> bool:
    """Whether all of X'X is the cheaper way to `paths` whole paths; 0 stands for one alpha."""
    n, p = design.n_samples, design.n_features
    if not isinstance(design, DenseDesign):
        return p <= min(n, 32)
    if p <= min(n, 64) or p <= min(n // 8, 128):
        return True
    return paths > 0 and n >= 2 * p and (p <= 1000 or (p <= 2500 and n * paths >= 20 * p))


def gram_problem(design: Design, Y: Floats, fit_intercept: bool) -> GramProblem:
    return GramProblem(summarise(design, Y), design.n_features, fit_intercept)


def path_problem(design: Design, Y: Floats, fit_intercept: bool) -> Problem:
    if favours_gram(design, paths=Y.shape[1]):
        return gram_problem(design, Y, fit_intercept)
    return ColumnProblem(design, Y, fit_intercept).with_sketch()


def single_problem(design: Design, Y: Floats, fit_intercept: bool, l1: float) -> Problem:
    """The cheaper form for one penalty; `l1` is alpha times the L1 ratio."""
    if favours_gram(design, paths=Y.shape[1] // 3):  # three targets cost about as much as a path
        return gram_problem(design, Y, fit_intercept)
    problem = ColumnProblem(design, Y, fit_intercept)
    # A working set pays for each column about four times what the summary does.
    violators = np.count_nonzero(np.abs(problem.xy) > l1 * problem.weight)
    n, p = design.n_samples, design.n_features
    if n >= 8 * p and violators > p / 2 and favours_gram(design, paths=1):
        return gram_problem(design, Y, fit_intercept)
    return problem
