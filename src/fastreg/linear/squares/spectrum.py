"""Singular value decompositions, from which ridge solutions follow for any number of penalties."""

from abc import ABC, abstractmethod

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.factorisations import eigh, jacobi_svd, svd
from fastreg._core.precision import EPSILON, SMALLEST_SQUARE
from fastreg._core.threads import blas_threads_for
from fastreg.linear.design import make_design
from fastreg.linear.folds import as_slice
from fastreg.linear.row_summary import RowSummary
from fastreg.linear.squares.problem import Centred, Problem, Solution, centre
from fastreg.linear.squares.reduction import MAX_AMPLIFICATION, Reduction
from fastreg.linear.squares.refinement import solve_each
from fastreg.linear.squares.tall import reduce_tall
from fastreg.linear.squares.wide import (
    DualSystem,
    affords_dense_copy,
    dual_factor,
    inner_products,
    reduce_wide,
)

# A decomposition may lose this factor of accuracy in its smallest values.
_ACCEPTABLE_SPREAD = 1e6


class Spectrum(ABC):
    """The centred, weighted design as U S V'. Each column of U is shrunk by s^2 / (s^2 + alpha)."""

    squares: Floats  # s^2
    projections: Floats  # U'y, a row for each target
    noise: float  # the error of U
    # Whether U spans all that centring leaves, so that only the penalty causes residuals.
    complete: bool

    @abstractmethod
    def left_vectors(self, start: int, stop: int) -> Floats:
        """Rows start:stop of U, in a new array."""

    @abstractmethod
    def path(self, alphas: Floats) -> tuple[Floats, Floats]:
        """Coefficients (alphas, targets, features) and intercepts (alphas, targets)."""

    @abstractmethod
    def predict(self, rows: Indices, alphas: Floats) -> Floats:
        """Predictions (rows, alphas, targets) for rows of the problem, which need no weight."""

    @abstractmethod
    def solve(self, alphas: Floats) -> Solution:
        """The solution with a penalty for each target."""


class Decomposition:
    """s, V and U'y of an unpenalised reduction: all of a spectrum that needs no rows."""

    def __init__(self, reduction: Reduction) -> None:
        self.reduction, self.noise = reduction, reduction.noise
        with blas_threads_for(len(reduction.triangle)):
            self.values, left, right = _decompose(reduction.triangle)
            self.projections = reduction.rotated @ left
            self.right = right if reduction.basis is None else reduction.basis @ right
        self.squares = self.values**2

    def path(self, alphas: Floats) -> tuple[Floats, Floats]:
        filtered = self.projections / (self.values + alphas[:, None, None] / self.values)
        coef = np.tensordot(filtered, self.right, (2, 1))
        return coef, np.array([self.reduction.intercepts(w) for w in coef])


class PrimalSpectrum(Spectrum):
    """V is held, and U = A V / s is made a block at a time, for all rows or a part of them."""

    def __init__(self, problem: Problem, decomposition: Decomposition) -> None:
        self.problem, self.decomposition = problem, decomposition
        self.reduction, self.noise = decomposition.reduction, decomposition.noise
        self.squares, self.projections = decomposition.squares, decomposition.projections
        self.to_left = decomposition.right / decomposition.values
        design = problem.design
        rows = design.n_samples if design.weights is None else np.count_nonzero(design.weights)
        self.complete = len(self.squares) == rows - problem.centred
        self.design = design.variant(self.reduction.origin[: design.n_features], design.weights)

    def left_vectors(self, start: int, stop: int) -> Floats:
        block, offset = (
            self.design.row_block(start, stop),
            self.reduction.offset[: len(self.to_left)],
        )
        roots = self.design.root_weights
        block -= offset if roots is None else np.outer(roots[start:stop], offset)
        return block @ self.to_left

    def path(self, alphas: Floats) -> tuple[Floats, Floats]:
        return self.decomposition.path(alphas)

    def predict(self, rows: Indices, alphas: Floats) -> Floats:
        coef, reduction, p = self.path(alphas)[0], self.reduction, len(self.to_left)
        design = make_design(self.design.X[as_slice(rows)], self.design.center)
        predictions = design.matmat(coef.reshape(-1, p)).reshape(len(rows), *coef.shape[:2])
        predictions += reduction.origin[p:] + (reduction.offset[p:] - coef @ reduction.offset[:p])
        return predictions

    def solve(self, alphas: Floats) -> Solution:
        return solve_each(self.problem, self.reduction, alphas)


class DualSpectrum(Spectrum):
    """From the eigenvectors U of AA'. `products` may be about any point."""

    def __init__(self, problem: Problem, data: Centred, products: Floats) -> None:
        self.data, self.products, self.centred = data, products, problem.centred
        self.system = DualSystem.of(products, problem.design.weights, problem.centred)
        # The constant vector gets the one negative eigenvalue, and is dropped.
        squares, left = eigh(self.system.completed(-1))
        self.squares = np.maximum(squares[self.centred :], 0)
        self.left = left[:, self.centred :]
        self.projections = data.targets[self.system.rows].T @ self.left
        self.noise, self.complete = EPSILON, True

    def resolves(self, alpha: float) -> bool:
        """Whether the eigenvalues are accurate enough for penalties down to `alpha`."""
        lowest, highest = self.squares.min(initial=np.inf), self.squares.max(initial=0)
        return bool(lowest + alpha > max(highest / MAX_AMPLIFICATION, SMALLEST_SQUARE))

    def left_vectors(self, start: int, stop: int) -> Floats:
        return self.left[start:stop].copy()

    def _duals(self, alphas: Floats) -> tuple[Floats, float]:
        """A column of c for each target at each of `alphas`, times the factor returned."""
        size = dual_factor(self.squares.max(initial=0) + alphas.min(), self.data)
        filtered = size * self.projections / (self.squares + alphas[..., None])
        return self.left @ filtered.reshape(np.prod(filtered.shape[:-1]), -1).T, size

    def _coefficients(self, alphas: Floats) -> Floats:
        duals, size = self._duals(alphas)
        return self.system.lift(self.data.design, duals) / size

    def path(self, alphas: Floats) -> tuple[Floats, Floats]:
        coef = self._coefficients(alphas[:, None]).reshape(len(alphas), len(self.projections), -1)
        return coef, self.data.intercepts(coef)

    def predict(self, rows: Indices, alphas: Floats) -> Floats:
        system, p = self.system, self.data.design.n_features
        across = self.products[np.ix_(rows, system.rows)]
        across -= system.constant**2 @ self.products[np.ix_(system.rows, system.rows)]
        duals, size = self._duals(alphas[:, None])
        predictions = (across * system.root_weights) @ duals / size
        mean = self.data.origin[p:] + self.data.offset[p:]
        return predictions.reshape(len(rows), len(alphas), -1) + mean

    def solve(self, alphas: Floats) -> Solution:
        coef = self._coefficients(alphas)
        return Solution(coef, self.data.intercepts(coef))


def find_spectrum(
    problem: Problem,
    lowest_alpha: float,
    *,
    summary: RowSummary | None = None,
    products: Floats | None = None,
) -> Spectrum:
    """A spectrum accurate for penalties down to `lowest_alpha`.

    A tall problem's `summary`, or a wide one's row `products`, spares a pass over X.
    """
    epsilon = problem.epsilon(lowest_alpha)
    if not problem.is_wide:
        return PrimalSpectrum(problem, Decomposition(reduce_tall(problem, 0.0, epsilon, summary)))
    data = centre(problem)
    dual = DualSpectrum(
        problem, data, inner_products(data.design) if products is None else products
    )
    if dual.resolves(lowest_alpha) and epsilon == EPSILON:
        return dual
    if affords_dense_copy(problem.design):
        return PrimalSpectrum(problem, Decomposition(reduce_wide(problem, data, epsilon)))
    if dual.resolves(lowest_alpha):
        return dual
    raise ValueError(
        f"alpha={lowest_alpha:g} is too small for this wide sparse X, whose rows are nearly "
        f"dependent. Use alphas above {dual.squares.max() / MAX_AMPLIFICATION:.1e}, or bring the "
        "columns to similar scales."
    )


def _decompose(triangle: Floats) -> tuple[Floats, Floats, Floats]:
    """s, U and V of a nonsingular triangle, by the quickest method that resolves the smallest s."""
    if len(triangle) == 0:
        return np.zeros(0), triangle, triangle
    diagonal = np.abs(triangle.diagonal())
    spread = diagonal.max() / diagonal.min()  # the condition number is at least this
    if spread < _ACCEPTABLE_SPREAD**0.5 and diagonal.min() > SMALLEST_SQUARE**0.5:
        squares, right = eigh(triangle.T @ triangle)
        if squares[0] * _ACCEPTABLE_SPREAD > squares[-1]:
            values = np.sqrt(squares)
            return values, triangle @ right / values, right
    if spread < _ACCEPTABLE_SPREAD:
        left, values, right_transposed = svd(triangle)
        if values[-1] * _ACCEPTABLE_SPREAD > values[0]:
            return values, left, right_transposed.T
    return jacobi_svd(triangle)
