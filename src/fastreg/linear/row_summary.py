"""The mergeable summaries of rows from which every tall linear problem can be solved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import sqrt

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import qr
from fastreg._core.inputs import reject_non_finite
from fastreg._core.threads import parallel_map, row_blocks, thread_count
from fastreg.linear.cross_products import (
    centre,
    cross_products,
    provisional_mean,
    sparse_cross_products,
    triangular_factor,
    uses_blas,
)
from fastreg.linear.design import Design, SparseDesign
from fastreg.linear.rows import Rows

_TASK_ELEMENTS = 1 << 18
_MAX_TASKS = 32
_TWO_TASKS = 20_000_000  # products that repay a second thread
# Above this share of stored values, dense blocks are quicker than pairs of stored values.
_SPARSE_DENSITY = 0.2


@dataclass(slots=True)
class _Located:
    """Total weight and mean of the rows of [X Y].

    The mean is held as ``origin + offset``, since one double would round away the difference
    between the means of two batches of, say, Unix times.
    """

    weight: float
    origin: Floats
    offset: Floats

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    def _pool(self, other: "_Located") -> tuple[float, Floats, Floats]:
        """The joint weight and offset, and the row that carries the spread between the means."""
        weight = self.weight + other.weight
        share = other.weight / weight
        shift = (other.origin - self.origin) + (other.offset - self.offset)
        return weight, self.offset + share * shift, shift * sqrt(self.weight * share)


@dataclass(slots=True)
class RowSummary(_Located):
    """Total weight, mean and centred cross-products of the rows of [X Y]."""

    products: Floats

    def merge(self, other: "RowSummary") -> "RowSummary":
        """The summary of the rows of both."""
        if other.weight == 0 or self.weight == 0:
            return other if self.weight == 0 else self
        weight, offset, between = self._pool(other)
        products = np.multiply.outer(between, between)
        products += self.products
        products += other.products
        return RowSummary(weight, self.origin, offset, products)

    def products_about_zero(self) -> Floats:
        """The uncentred cross-products, for a model without an intercept."""
        row = sqrt(self.weight) * self.mean
        return self.products + np.multiply.outer(row, row)


@dataclass(slots=True)
class TriangularSummary(_Located):
    """A `RowSummary` whose cross-products are ``factor.T @ factor``, with `factor` triangular.

    It costs a few times as much, and keeps twice the digits of nearly dependent columns.
    """

    factor: Floats

    def merge(self, other: "TriangularSummary") -> "TriangularSummary":
        """The summary of the rows of both."""
        if other.weight == 0 or self.weight == 0:
            return other if self.weight == 0 else self
        weight, offset, between = self._pool(other)
        factor = stacked_factor(self.factor, other.factor, between)
        return TriangularSummary(weight, self.origin, offset, factor)

    def factor_about_zero(self) -> Floats:
        """The factor of the uncentred cross-products, for a model without an intercept."""
        return stacked_factor(sqrt(self.weight) * self.mean, self.factor)


def summarise(design: Design, Y: Floats) -> RowSummary:
    """Summarise the weighted rows of [X Y] in one pass; the design's own center is ignored.

    Y is C-ordered, with one column per target. Raises ValueError if X or Y is not finite.
    """
    origin = provisional_mean(design, Y)
    for _ in range(2):
        centred = centre(_sum_products(design, Rows(design, Y, origin)), origin)
        if centred is None:
            reject_non_finite(X=design.X, y=Y)
        weight, offset, products, better_origin = centred
        summary = RowSummary(weight, origin, offset, products)
        if better_origin is None:
            break
        origin = better_origin
    return summary


def triangularise(design: Design, Y: Floats, origin: Floats) -> TriangularSummary:
    """Summarise finite rows by blocked QR, about an `origin` near the mean of [X Y]."""
    rows = Rows(design, Y, origin)
    factor = reduce(stacked_factor, _map_blocks(triangular_factor, rows, rows.width, design.n_jobs))
    # The constant column came first, so the rest of the factor is centred.
    root_weight = float(factor[0, 0])
    offset = factor[0, 1:] / (root_weight or 1.0)
    return TriangularSummary(root_weight**2, origin, offset, factor[1:, 1:])


def stacked_factor(*blocks: Floats) -> Floats:
    """R of the QR factorisation of the blocks, one above another."""
    return np.asarray(qr(np.vstack(blocks), mode="r"))


def _map_blocks(
    kernel: Callable[..., Floats], rows: Rows, values_per_row: int, n_jobs: int | None
) -> list[Floats]:
    """``kernel(rows, start, stop)``, which returns a square, for blocks that cover the rows."""
    n = rows.n_samples
    # Reading 8 times its size for each square keeps them all within about a tenth of X.
    count = min(n * values_per_row // max(_TASK_ELEMENTS, 8 * rows.width**2), _MAX_TASKS)
    if not uses_blas(rows.width) and n >= 4 * rows.width and n * values_per_row**2 > _TWO_TASKS:
        count = max(count, 2)
    blocks = row_blocks(n, -(-n // max(count - count % 2, 1)))
    if uses_blas(rows.width) and len(blocks) < thread_count(n_jobs):
        return [kernel(rows, *block) for block in blocks]  # BLAS's own threads split the columns
    return parallel_map(lambda block: kernel(rows, *block), blocks, n_jobs)


def _sum_products(design: Design, rows: Rows) -> Floats:
    n, kernel, values_per_row = rows.n_samples, cross_products, rows.width
    if isinstance(design, SparseDesign):
        stored = design.X.nnz // n + rows.width - rows.n_features
        if stored < _SPARSE_DENSITY * rows.width:
            kernel, values_per_row = sparse_cross_products, stored
    if n * values_per_row <= _TASK_ELEMENTS:
        return kernel(rows, 0, n)
    total, *parts = _map_blocks(kernel, rows, values_per_row, design.n_jobs)
    with np.errstate(all="ignore"):
        for part in parts:
            total += part
    return total
