"""The means and spreads of a design's columns, where all their cross-products are too many."""

from typing import NamedTuple

import numpy as np

from fastreg._core.arrays import Floats
from fastreg.linear.design import Design, SparseDesign

# Sums of squares this many times their centred value have lost too many digits.
_CANCELLATION = 1e3


class Moments(NamedTuple):
    origin: Floats  # the weighted mean, rounded
    offset: Floats  # what that rounding left out
    scatter: Floats  # the weighted sum of squares about the mean

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset


def heaviest_row(design: Design) -> int:
    return 0 if design.weights is None else int(design.weights.argmax())


def column_moments(design: Design, weight: float) -> Moments:
    """One pass, or two if the first guess at the mean was far off. `weight` is the total."""
    if isinstance(design, SparseDesign):
        guess = design.storage.origin
    else:
        guess = design.X[heaviest_row(design)].astype(np.float64)
    for _ in range(2):
        sums, squares = design.variant(guess, design.weights).column_sums()
        shift = sums / weight
        origin = guess + shift
        moments = Moments(origin, (guess - origin) + shift, squares - sums * shift)
        if (squares <= _CANCELLATION * moments.scatter).all():
            break
        guess = origin
    return moments
