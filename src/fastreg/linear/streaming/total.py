"""All that a linear fit needs to know of any number of rows, in p x p numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpstrf

from fastreg._core.arrays import Features, Floats
from fastreg._core.precision import EPSILON, SMALLEST_SQUARE
from fastreg.linear.design import make_design
from fastreg.linear.row_summary import (
    RowSummary,
    TriangularSummary,
    stacked_factor,
    summarise,
    triangularise,
)
from fastreg.linear.squares.problem import rounding_of
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.tall import reduce_triangular

# Features and targets together; one factor then takes 512 MB.
MAX_COLUMNS = 8000
# There are no rows to refine against, so cross-products may lose only this factor of accuracy.
_MAX_AMPLIFICATION = 1e3


@dataclass(frozen=True)
class RowTotal:
    summary: TriangularSummary
    n_rows: int  # of positive weight
    n_features: int
    single: bool  # whether any X was float32
    y_ndim: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.single else np.float64)

    @property
    def n_targets(self) -> int:
        return len(self.summary.origin) - self.n_features

    @property
    def scatter(self) -> Floats:
        """Each target's weighted sum of squares about its mean."""
        return np.square(self.summary.factor[:, self.n_features :]).sum(axis=0)

    def merge(self, other: "RowTotal") -> "RowTotal":
        summary, n_rows = self.summary.merge(other.summary), self.n_rows + other.n_rows
        return RowTotal(summary, n_rows, self.n_features, self.single or other.single, self.y_ndim)

    def cross_products(self) -> RowSummary:
        summary = self.summary
        products = summary.factor.T @ summary.factor
        return RowSummary(summary.weight, summary.origin, summary.offset, products)

    def reduce(self, centred: bool, lowest_alpha: float = 0.0) -> Reduction:
        """The unpenalised reduction, for use with penalties from `lowest_alpha` up."""
        epsilon = rounding_of(self.dtype, lowest_alpha)
        reduction = reduce_triangular(self.summary, self.n_features, centred, epsilon, self.n_rows)
        return reduction.replace(noise=max(reduction.noise, _MAX_AMPLIFICATION * EPSILON))

    def squared_errors(self, coef: Floats, intercept: Floats) -> Floats:
        """The weighted residual sum of squares; the last axes of `coef` are targets, features."""
        summary, p = self.summary, self.n_features
        spread = coef @ summary.factor[:, :p].T - summary.factor[:, p:].T
        bias = (coef @ summary.origin[:p] - summary.origin[p:] + intercept) + (
            coef @ summary.offset[:p] - summary.offset[p:]
        )
        return np.square(spread).sum(axis=-1) + summary.weight * bias**2


def check_width(n_features: int, n_targets: int) -> None:
    if n_features + n_targets > MAX_COLUMNS:
        raise ValueError(
            f"Fitting in batches keeps a square of all features and targets, so it takes at most "
            f"{MAX_COLUMNS} of them; got {n_features} and {n_targets}. Use fit in memory."
        )


def total_of(X: Features, y: Floats, weights: Floats | None, n_jobs: int | None = None) -> RowTotal:
    """The total of checked rows, all of positive weight.

    If the cross-products of a batch are well conditioned, their error is a small share of them in
    every direction, and stays so in any sum. Other batches are factored by QR.
    """
    design, Y = make_design(X, None, weights, n_jobs), y.reshape(len(y), -1)
    products = summarise(design, Y)
    summary, amplification = factorise(products)
    if not amplification <= _MAX_AMPLIFICATION:
        summary = triangularise(design, Y, products.origin)
    return RowTotal(summary, len(y), X.shape[1], X.dtype.itemsize == 4, y.ndim)


def factorise(summary: RowSummary) -> tuple[TriangularSummary, float]:
    """A triangular root of the cross-products, and by how much it magnifies their rounding."""
    squares = summary.products.diagonal()
    usable = squares > SMALLEST_SQUARE
    norms = np.sqrt(np.where(usable, squares, 0))
    scales = usable / np.where(usable, norms, 1)
    pivoted, order, rank, _ = dpstrf(summary.products * scales * scales[:, None])
    root = np.zeros_like(pivoted)
    root[:rank, order - 1] = np.triu(pivoted[:rank])
    amplification = pivoted[-1, -1] ** -2 if rank == len(root) else np.inf
    factor = stacked_factor(root * norms)
    return TriangularSummary(summary.weight, summary.origin, summary.offset, factor), amplification
