"""Arrays, bounds, limits and callbacks, as the optimisers take them."""

import inspect
import sys
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from fastreg._core.arrays import Floats
from fastreg._core.parameters import check_integer, check_real
from fastreg._core.scans import all_finite
from fastreg.optimize.box import inspect_box

Box = tuple[Floats, Floats] | tuple[None, None]
NO_BOUNDS = (-inf, inf)
_FLOAT64 = np.dtype(np.float64)


def read_reals(values: Any, name: str, check_finite: bool) -> Floats:
    """`values` as float64, without a copy if they are that already."""
    array = np.asarray(values)
    if array.dtype is not _FLOAT64:
        if array.dtype.kind == "c":
            raise ValueError(f"`{name}` must be real.")
        array = array.astype(np.float64)
    if check_finite and not all_finite(array):
        raise ValueError(f"`{name}` must not contain infs or NaNs.")
    return array


def read_start(x0: Any, name: str) -> Floats:
    """A finite float64 copy of `x0`, with at least one dimension."""
    start = read_reals(np.array(x0, ndmin=1, order="C"), name, True)
    if start.size == 0:
        raise ValueError(f"`{name}` must not be empty.")
    return start


def spread(values: Any, shape: int | tuple[int, ...], name: str) -> Floats:
    """`values` broadcast to a new array."""
    array = np.empty(shape)
    try:
        array[...] = values
    except ValueError as error:
        raise ValueError(f"`{name}` does not fit the shape {array.shape}: {error}") from None
    return array


def densify(matrix: Any) -> Any:
    """A Jacobian or Hessian as an array, if it is sparse or an operator."""
    if issparse(matrix):
        return matrix.toarray()
    return matrix @ np.eye(matrix.shape[1]) if isinstance(matrix, LinearOperator) else matrix


def read_box(bounds: Any, shape: int | tuple[int, ...]) -> Box:
    """The lower and upper bounds in a `Bounds` or a pair of arrays; None if all are infinite."""
    if bounds is NO_BOUNDS:
        return None, None
    if isinstance(bounds, Bounds):
        bounds = bounds.lb, bounds.ub
    if len(bounds) != 2:
        raise ValueError("`bounds` must contain 2 elements.")
    lower, upper = spread(bounds[0], shape, "bounds"), spread(bounds[1], shape, "bounds")
    ordered, bounded = inspect_box(lower, upper)
    if not ordered:
        raise ValueError("Each lower bound must be a number no greater than its upper bound.")
    return (lower, upper) if bounded else (None, None)


def read_intervals(bounds: Any, n: int) -> Box:
    """The same from a `Bounds` or a (min, max) for each variable, where None is no bound."""
    if not isinstance(bounds, Bounds):
        try:
            lower = [-inf if low is None else low for low, _ in bounds]
            upper = [inf if high is None else high for _, high in bounds]
        except (TypeError, ValueError):
            message = "`bounds` must be a Bounds, or hold a (min, max) for each variable."
            raise ValueError(message) from None
        bounds = lower, upper
    return read_box(bounds, n)


def read_tolerance(owner: str, name: str, value: Any) -> float:
    """-1 stands for a tolerance that is not given."""
    return -1.0 if value is None or value == "auto" else check_real(owner, name, value)


def read_count(owner: str, name: str, value: Any, default: int, low: int = 1) -> int:
    if value is None:
        return default
    if isinstance(value, float) and value >= low:  # SciPy's users write 1e4 and inf
        return int(min(value, sys.maxsize))
    return min(check_integer(owner, name, value, low), sys.maxsize)


def read_callback(callback: Callable[..., Any]) -> Callable[..., bool]:
    """``observe(x, **fields)``, which calls either form of callback and says whether to stop."""
    try:
        wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # some built-in functions have no signature
        wants_result = False

    def observe(x: Floats, **fields: Any) -> bool:
        try:
            if wants_result:
                callback(intermediate_result=OptimizeResult(x=x, **fields))
            else:
                callback(x)
        except StopIteration:
            return True
        return False

    return observe
