"""Sorting points, and merging rows that share one."""

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg.local.points import fingerprints, has_repeats
from fastreg.local.tree import tree_order

# From this length, sorting packed integers beats an indirect sort.
_PACKED_SORT = 2048


def sort_values(x: Floats) -> tuple[Floats, Indices]:
    """The finite values in ascending order, and where each came from."""
    n = len(x)
    if n < _PACKED_SORT:
        order = x.argsort()
        return x.take(order), order
    if _is_sorted(x):
        return np.array(x), np.arange(n)
    # Each key holds a value's place in the range, above its index.
    index_bits = n.bit_length()
    low, high = 0.5 * x.min(), 0.5 * x.max()
    places = 0.5 * x
    places -= low
    places *= 2.0 ** (62 - index_bits) / max(high - low, 1e-280)
    keys = places.astype(np.int64)
    keys <<= index_bits
    keys |= np.arange(n)
    keys.sort()
    keys &= (1 << index_bits) - 1
    order = keys.astype(np.intp, copy=False)
    values = x.take(order, out=places, mode="clip")
    if _is_sorted(values):
        return values, order
    correction = values.argsort(kind="stable")  # linear when few values share a key
    return values.take(correction), order.take(correction)


def _is_sorted(x: Floats) -> bool:
    return bool((x[:-1] <= x[1:]).all())


def arrange(points: Floats, scale: Floats, *run: int) -> tuple[Floats, Indices]:
    """Points of shape (features, n) with neighbours side by side, and where each came from."""
    if len(points) == 1:
        values, order = sort_values(points[0])
        return values[None], order
    order = tree_order(points, scale, *run)
    return points.take(order, axis=1), order


def merge_ties(points: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Replace the rows at each point by their mean and total weight.

    The last result is the root of the weighted sum of squares about those means.
    """
    if len(points) == 1:
        values, order = sort_values(points[0])
        points = values[None]
    else:
        order = fingerprints(points).argsort()
        points = points.take(order, axis=1)
    y, weights = y.take(order), weights.take(order)
    if not has_repeats(points):
        return points, y, weights, 0.0
    is_new = (points[:, 1:] != points[:, :-1]).any(axis=0)
    starts = np.flatnonzero(np.r_[True, is_new])
    counts = np.diff(starts, append=len(y))
    totals = np.add.reduceat(weights, starts)
    deviations = y - y[starts].repeat(counts)
    means = np.add.reduceat(weights * deviations, starts) / totals
    deviations -= means.repeat(counts)
    scatter = np.hypot.reduce(np.sqrt(weights) * deviations)
    return points.take(starts, axis=1), y[starts] + means, totals, float(scatter)
