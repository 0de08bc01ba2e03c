"""Problems with more columns than rows: w = A'c, where (AA' + alpha I) c = y."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpocon

from fastreg._core.arrays import Floats, Indices
from fastreg._core.factorisations import pivoted_qr
from fastreg._core.precision import EPSILON, SMALLEST_SQUARE
from fastreg._core.symmetric import cholesky_in_place, symmetrise
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.design import DenseDesign, Design, SparseDesign
from fastreg.linear.row_summary import stacked_factor
from fastreg.linear.squares.problem import Centred, Problem, Solution, group_by_alpha
from fastreg.linear.squares.products import plus_outer_products, row_products, weighted_products
from fastreg.linear.squares.rank import arithmetic_error, column_rounding, count_independent
from fastreg.linear.squares.reduction import MAX_AMPLIFICATION, Reduction
from fastreg.linear.squares.refinement import ACCEPTABLE_NOISE
from fastreg.linear.squares.tall import orthogonal_noise

# A sparse X is made dense for an orthogonal factorisation only up to this many values.
_LARGEST_DENSE_COPY = 1 << 26
_TASK_COLUMNS = 1024
_MAX_TASKS = 8


def inner_products(design: Design) -> Floats:
    """The inner products of the rows of X - center, without weights."""
    if isinstance(design, SparseDesign):
        stored, shift = design.storage.matrix, design.implicit_center
        products, shifts = (stored @ stored.T).toarray("C"), stored @ shift - shift @ shift / 2
        products -= shifts
        products -= shifts[:, None]
        return products
    unweighted = design.variant(design.center, None)
    assert isinstance(unweighted, DenseDesign)
    n, p = design.n_samples, design.n_features
    # Each task returns a square. With under four, BLAS's own threads share the work better.
    count = min(p // max(4 * n, _TASK_COLUMNS), _MAX_TASKS) // 4 * 4 or 1
    bands = row_blocks(p, -(-p // count))
    products, *others = parallel_map(
        lambda band: row_products(unweighted, *band), bands, design.n_jobs
    )
    for part in others:
        products += part
    symmetrise(products)
    return products


@dataclass(slots=True)
class DualSystem:
    """AA' for the `rows` that have weight."""

    rows: Indices
    root_weights: Floats
    # AA' is products - outer(along, constant) - outer(constant, along).
    products: Floats
    along: Floats
    # The unit vector that centring takes out of the products, or zeros without an intercept.
    constant: Floats

    @classmethod
    def of(cls, products: Floats, weights: Floats | None, centred: bool) -> "DualSystem":
        """From the `inner_products` of the rows about any point."""
        rows, root_weights = np.arange(len(products)), np.ones(len(products))
        if weights is not None:
            rows = np.flatnonzero(weights)
            root_weights = np.sqrt(weights[rows])
            products = weighted_products(products, rows, root_weights)
        constant = centred * root_weights / np.linalg.norm(root_weights)
        along = np.einsum("ij,j", products, constant)
        along -= constant * (constant @ along / 2)
        return cls(rows, root_weights, products, along, constant)

    def trace(self) -> float:
        return max(float(self.products.trace() - 2 * self.along @ self.constant), 0.0)

    def completed(self, sign: int) -> Floats:
        """AA' with a typical eigenvalue of the given sign in place of centring's zero."""
        typical = self.trace() / len(self.rows) or 1.0
        change = sign * typical / 2 * self.constant - self.along
        return plus_outer_products(self.products, change, self.constant)

    def lift(self, design: Design, duals: Floats) -> Floats:
        """A'c for each column c of `duals`, one to a row."""
        padded = np.zeros((design.n_samples, duals.shape[1]))
        padded[self.rows] = duals - np.outer(self.constant, self.constant @ duals)
        return design.rmatmat(padded)


def solve_dual(
    problem: Problem, data: Centred, products: Floats, alphas: Floats
) -> Solution | None:
    """Solve by Cholesky factors of AA' + alpha I, or return None if they could not be trusted."""
    design, system = data.design, DualSystem.of(products, problem.design.weights, problem.centred)
    coef = np.empty((len(alphas), design.n_features))
    for alpha, chosen in group_by_alpha(alphas):
        matrix = system.completed(+1)
        matrix.flat[:: len(matrix) + 1] += alpha
        largest = matrix.diagonal().max()
        factor = matrix.T
        lowest = dpocon(factor, 1.0, "L")[0] if cholesky_in_place(matrix) else 0.0
        rounding = _rounding(data, problem.epsilon(alpha))
        floor = max(largest / MAX_AMPLIFICATION, np.einsum("j,j", rounding, rounding))
        if not lowest > floor or system.trace() + alpha < SMALLEST_SQUARE:
            return None
        size = dual_factor(largest, data)
        targets = size * data.targets[np.ix_(system.rows, chosen)]
        duals = cho_solve((factor, True), targets, check_finite=False)
        w = system.lift(design, duals)
        if EPSILON * largest / lowest > ACCEPTABLE_NOISE:
            residuals = targets - design.matmat(w)[system.rows] - alpha * duals
            w += system.lift(design, cho_solve((factor, True), residuals, check_finite=False))
        coef[chosen] = w / size
    if not np.isfinite(coef).all():
        return None
    root = None
    if not alpha:
        root = np.tril(factor)
        root -= np.outer(system.constant, np.einsum("i,ij", system.constant, root))
    return Solution(coef, data.intercepts(coef), root=root)


def dual_factor(largest: float, data: Centred) -> float:
    """A factor for y that keeps c, which is y over the `largest` square of X, within range."""
    return sqrt(largest) / (float(np.abs(data.targets).max()) or 1.0) or 1.0


def _rounding(data: Centred, epsilon: float) -> Floats:
    """The rounding of each column; none for one that is exactly constant."""
    p = data.design.n_features
    mean = data.origin[:p] * (data.norms > 0)
    return column_rounding(data.norms, mean, data.weight, epsilon, arithmetic_error(p))


def affords_dense_copy(design: Design) -> bool:
    size = design.n_samples * design.n_features
    return not isinstance(design, SparseDesign) or size <= max(_LARGEST_DENSE_COPY, design.X.nnz)


def reduce_wide(problem: Problem, data: Centred, epsilon: float) -> Reduction:
    """The unpenalised reduction by a QR factorisation of A', which copies X.

    With the columns of X taken largest first, and its rows pivoted, each column is changed by
    no more than its own rounding, whatever its units (Cox and Higham, 1998).
    """
    design, p = data.design, data.design.n_features
    columns = design.row_block(0, design.n_samples)
    root_weights = np.ones(len(columns)) if design.root_weights is None else design.root_weights
    columns -= np.outer(root_weights, data.offset[:p])
    sizes = np.abs(columns).max(axis=0)
    norms = sizes * np.linalg.norm(columns / np.where(sizes, sizes, 1), axis=0)
    rounding = column_rounding(norms, data.origin[:p], data.weight, epsilon, arithmetic_error(p))
    order = np.argsort(-norms, kind="stable")
    order = order[norms[order] > rounding[order]]
    basis, triangle, rotated = np.zeros((p, 0)), np.zeros((0, 0)), data.targets[:0]
    if len(order):
        q, r, rows = pivoted_qr(columns[:, order].T, overwrite_a=True, mode="economic")
        # A q = r', whose columns are a design of their own with this rounding.
        rounding = rounding[order] @ np.abs(q)
        factor = stacked_factor(np.hstack([r.T, data.targets[rows]]))
        most = min(len(r), np.count_nonzero(root_weights) - problem.centred)
        rank = count_independent(factor[:most, :most] / rounding[:most])
        basis = np.zeros((p, rank))
        basis[order] = q[:, :rank]
        triangle, rotated = np.ascontiguousarray(factor[:rank, :rank]), factor[:rank, len(r) :]
    return Reduction(
        data.weight, problem.centred, (data.origin, data.offset), basis, triangle,
        np.ascontiguousarray(rotated.T), (data.targets**2).sum(axis=0), 0.0,
        orthogonal_noise(triangle),
    )  # fmt: skip
