"""The mergeable summary of rows from which every tall linear problem can be solved."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.inputs import reject_non_finite
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.cross_products import cross_products
from fastreg.linear.design import Design, make_design

# Sums about a point this many variances from the mean lose two digits when they are centred.
_FAR_FROM_MEAN = 100.0
_TASK_ELEMENTS = 1 << 18
_MAX_TASKS = 32


@dataclass(frozen=True)
class RowSummary:
    """Total weight, mean and centred cross-products of the rows of [X y].

    The mean is held as ``origin + offset``, since one double would round away the difference
    between the means of two batches of, say, Unix times.
    """

    weight: float
    origin: Floats
    offset: Floats
    products: Floats

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    def merge(self, other: "RowSummary") -> "RowSummary":
        """The summary of the rows of both."""
        if other.weight == 0 or self.weight == 0:
            return other if self.weight == 0 else self
        weight = self.weight + other.weight
        share = other.weight / weight
        shift = (other.origin - self.origin) + (other.offset - self.offset)
        products = np.multiply.outer(shift, shift) * (self.weight * share)
        products += self.products + other.products
        return RowSummary(weight, self.origin, self.offset + share * shift, products)

    def products_about_zero(self) -> Floats:
        """The uncentred cross-products, for a model without an intercept."""
        mean = self.mean
        return self.products + self.weight * np.multiply.outer(mean, mean)


def summarise(design: Design, Y: Floats) -> RowSummary:
    """Summarise the weighted rows of [X Y] in one pass; the design's own center is ignored.

    Y has one column per target. Raises ValueError if X or Y is not finite.
    """
    p = design.n_features
    with np.errstate(all="ignore"):
        origin = _provisional_mean(design, Y)
        for _ in range(2):
            sums = _sum_products(
                design.variant(origin[:p], design.weights),
                make_design(Y, origin[p:], design.weights),
            )
            if not np.isfinite(sums.trace()):
                reject_non_finite(X=design.X, y=Y)
            weight = sums[-1, -1]
            offset = sums[-1, :-1] / (weight or 1.0)
            products = sums[:-1, :-1] - np.multiply.outer(offset, offset) * weight
            summary = RowSummary(float(weight), origin, offset, products)
            if (weight * offset * offset <= _FAR_FROM_MEAN * products.diagonal()).all():
                break
            origin = summary.mean
    return summary


def _provisional_mean(design: Design, Y: Floats) -> Floats:
    """The mean of a few spread-out rows; exact for a constant column."""
    step = design.n_samples // 32 + 1
    rows = design.X[::step]
    sample = np.concatenate(
        [rows if isinstance(rows, np.ndarray) else rows.toarray(), Y[::step]], 1
    )
    return sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)


def _sum_products(design: Design, targets: Design) -> Floats:
    n, width = design.n_samples, design.n_features + targets.n_features
    # Each task returns a square, so 16 * width rows keep them all under a tenth of X.
    blocks = row_blocks(n, max(_TASK_ELEMENTS // width, 16 * width, -(-n // _MAX_TASKS)))
    if len(blocks) < 4 and width > 256:
        blocks = [(0, n)]  # too few to share out evenly; BLAS's own threads split the columns
    parts = parallel_map(lambda rows: cross_products(design, targets, *rows), blocks, design.n_jobs)
    return reduce(np.add, parts)
