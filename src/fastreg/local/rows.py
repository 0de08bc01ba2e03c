"""The training data, as the kernels read it."""

from typing import NamedTuple

from fastreg._core.arrays import Floats, Indices
from fastreg._core.scans import largest_size
from fastreg.local.responses import standardize
from fastreg.local.tree import bounding_boxes


class Rows(NamedTuple):
    """Rows in the order that `arrange` gives. The user's y is ``centre + unit * y``."""

    points: Floats  # (features, rows)
    boxes: Floats
    weights: Floats
    y: Floats
    centre: float
    unit: float
    spread: float  # the typical size of y, outliers aside
    least_weight: float
    mass: float  # the total weight, with each outlier counted by its size

    def subset(self, kept: Indices) -> "Rows":
        """Some of the rows, in the same units."""
        points = self.points.take(kept, axis=1)
        return self._replace(
            points=points, boxes=bounding_boxes(points), weights=self.weights[kept], y=self.y[kept]
        )


def is_summable(values: Floats) -> bool:
    """Whether there is no NaN, and no value whose differences or sums could overflow."""
    return largest_size(values) < 1e300


def make_rows(points: Floats, y: Floats, weights: Floats) -> Rows:
    return Rows(points, bounding_boxes(points), weights, *standardize(y, weights))
