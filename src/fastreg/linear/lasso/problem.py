"""The least-squares part of a lasso, held as a Gram matrix or as the columns of a design."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.inputs import reject_non_finite
from fastreg._core.threads import SingleThreadedBlas
from fastreg.linear.design import DenseDesign, Design, SparseDesign, make_design
from fastreg.linear.lasso.dense_columns import DenseWorkingSet
from fastreg.linear.lasso.sketch import Sketch
from fastreg.linear.lasso.sparse_columns import SparseWorkingSet
from fastreg.linear.lasso.working_set import GramWorkingSet, WorkingSet
from fastreg.linear.row_summary import RowSummary, summarise

_EPSILON = np.finfo(np.float64).eps


class Problem(ABC):
    """Sums over the weighted rows of X and Y, centred if there is an intercept.

    `xy` and `yy` have a row and an entry for each target. `square` is the diagonal of X'X, and
    exactly zero for a column that can explain nothing. `spread` is the columns' deviation.
    """

    weight: float
    x_center: Floats
    y_center: Floats
    spread: Floats
    square: Floats
    xy: Floats
    yy: Floats
    summary: RowSummary | None = None

    @abstractmethod
    def working_set(self, target: int) -> WorkingSet: ...

    @abstractmethod
    def correlations(self, coef: Floats, target: int) -> Floats:
        """X'(y - X coef)"""

    def intercept(self, coef: Floats) -> Floats:
        """For `coef` with a row per target."""
        return self.y_center - coef @ self.x_center

    def blas_limit(self) -> AbstractContextManager[object]:
        """The solvers' BLAS calls are short, and BLAS's idle threads would spin between them."""
        return SingleThreadedBlas() if len(self.square) > 64 else nullcontext()

    def _set_columns(self, mean: Floats, scatter: Floats, fit_intercept: bool) -> None:
        scatter = np.where(_is_constant(mean, scatter, self.weight), 0.0, scatter)
        self.spread = np.sqrt(scatter / self.weight)
        self.mean, self.x_center = mean, mean * fit_intercept
        self.square = scatter if fit_intercept else scatter + self.weight * mean * mean


def _is_constant(mean: Floats, scatter: Floats, weight: float) -> np.ndarray:
    return np.sqrt(np.abs(scatter) / weight) <= _EPSILON * np.abs(mean)


class GramProblem(Problem):
    def __init__(self, summary: RowSummary, n_features: int, fit_intercept: bool) -> None:
        p, mean, self.weight, self.summary = n_features, summary.mean, summary.weight, summary
        self._set_columns(mean[:p], summary.products.diagonal()[:p], fit_intercept)
        self.products = np.ascontiguousarray(
            summary.products if fit_intercept else summary.products_about_zero()
        )
        self.y_center = mean[p:] * fit_intercept
        self.xy, self.yy = self.products[p:, :p], self.products.diagonal()[p:]

    def working_set(self, target: int) -> WorkingSet:
        p = len(self.square)
        return GramWorkingSet(self.products[:p, :p], self.xy[target], self.square, self.yy[target])

    def correlations(self, coef: Floats, target: int) -> Floats:
        return self.xy[target] - self.products[: len(coef), : len(coef)] @ coef


class ColumnProblem(Problem):
    sketch: Sketch | None = None

    def __init__(self, design: Design, Y: Floats, fit_intercept: bool) -> None:
        weights = design.weights
        self.weight = float(design.n_samples if weights is None else weights.sum())
        with np.errstate(all="ignore"):
            mean, scatter = _column_moments(design, self.weight)
            y_mean, y_scatter = _column_moments(make_design(Y, None, weights), self.weight)
            self._set_columns(mean, scatter, fit_intercept)
            self.y_center = y_mean * fit_intercept
            self.yy = y_scatter + self.weight * (y_mean - self.y_center) ** 2
            if not np.isfinite(self.square.sum() + scatter.sum() + self.yy.sum()):
                reject_non_finite(X=design.X, y=Y)
        self.design = design.variant(self.x_center, weights)
        self.targets = np.ascontiguousarray((Y - self.y_center).T)
        self.xy = np.array([self.design.rmatvec(y) for y in self._scaled_targets()])

    def _scaled_targets(self) -> Floats:
        scale = self.design.root_weights
        return self.targets if scale is None else self.targets * scale

    def with_sketch(self) -> Self:
        """Prepare for many passes over X, if that pays."""
        design = self.design
        if isinstance(design, DenseDesign) and design.n_samples * design.n_features > 20_000:
            self.sketch = Sketch(design)
        return self

    def working_set(self, target: int) -> WorkingSet:
        sums = self.targets[target], self.xy[target], self.square, self.yy[target]
        if isinstance(self.design, DenseDesign):
            return DenseWorkingSet(self.design, *sums, self.sketch)
        return SparseWorkingSet(self.design, *sums, self.weight * (self.mean - self.x_center))

    def residual(self, coef: Floats, target: int) -> Floats:
        return self._scaled_targets()[target] - self.design.matvec(coef)

    def correlations(self, coef: Floats, target: int) -> Floats:
        return self.design.rmatvec(self.residual(coef, target))


def _column_moments(design: Design, weight: float) -> tuple[Floats, Floats]:
    """The weighted mean of each column, and its sum of squares about that mean."""
    if isinstance(design, SparseDesign):
        origin = design.storage.origin
    else:
        heaviest = 0 if design.weights is None else design.weights.argmax()
        origin = design.X[heaviest].astype(np.float64)
    for _ in range(2):
        sums, squares = design.variant(origin, design.weights).column_sums()
        origin, scatter = origin + sums / weight, squares - sums * (sums / weight)
        if (squares <= 1e3 * scatter).all():  # otherwise digits cancelled; go again from the mean
            break
    return origin, scatter


def favours_gram(design: Design, paths: int) -> bool:
    """Whether all of X'X is the cheaper way to `paths` whole paths; 0 stands for one alpha."""
    n, p = design.n_samples, design.n_features
    if not isinstance(design, DenseDesign):
        return p <= min(n, 32)
    if p <= min(n, 64):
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
    if favours_gram(design, paths=0):
        return gram_problem(design, Y, fit_intercept)
    problem = ColumnProblem(design, Y, fit_intercept)
    n, p = design.n_samples, design.n_features
    violators = np.count_nonzero(np.abs(problem.xy) > l1 * problem.weight)
    if n >= 8 * p and violators > p / 2 and favours_gram(design, paths=1):
        return gram_problem(design, Y, fit_intercept)
    return problem
