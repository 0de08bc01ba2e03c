"""Starts and bounds, as the optimisers take them."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds

from fastreg._core.arrays import Floats

Box = tuple[Floats, Floats] | tuple[None, None]


def read_start(x0: Any, name: str) -> Floats:
    """A finite float64 copy of `x0`, with at least one dimension."""
    start = np.array(x0, ndmin=1, order="C")
    if start.dtype.kind == "c":
        raise ValueError(f"`{name}` must be real.")
    start = start.astype(np.float64, copy=False)
    if start.size == 0:
        raise ValueError(f"`{name}` must not be empty.")
    if np.count_nonzero(np.isfinite(start)) != start.size:
        raise ValueError(f"`{name}` must not contain NaN or infinity.")
    return start


def spread(values: Any, shape: int | tuple[int, ...], name: str) -> Floats:
    """`values` broadcast to a new array."""
    array = np.empty(shape)
    try:
        array[...] = values
    except ValueError as error:
        raise ValueError(f"`{name}` does not fit the shape {array.shape}: {error}") from None
    return array


def read_box(bounds: Any, shape: int | tuple[int, ...]) -> Box:
    """The lower and upper bounds in a `Bounds` or a pair of arrays; None if all are infinite."""
    if isinstance(bounds, Bounds):
        bounds = bounds.lb, bounds.ub
    if len(bounds) != 2:
        raise ValueError("`bounds` must contain 2 elements.")
    lower, upper = spread(bounds[0], shape, "bounds"), spread(bounds[1], shape, "bounds")
    if np.count_nonzero(lower <= upper) != lower.size:
        raise ValueError("Each lower bound must be a number no greater than its upper bound.")
    if np.count_nonzero(lower != -np.inf) or np.count_nonzero(upper != np.inf):
        return lower, upper
    return None, None


def read_intervals(bounds: Any, n: int) -> Box:
    """The same from a `Bounds` or a (min, max) for each variable, where None is no bound."""
    if not isinstance(bounds, Bounds):
        if any(np.size(pair) != 2 for pair in bounds):
            raise ValueError("`bounds` must be a Bounds, or hold a (min, max) for each variable.")
        bounds = (
            [-np.inf if low is None else low for low, _ in bounds],
            [np.inf if high is None else high for _, high in bounds],
        )
    return read_box(bounds, n)
