"""Checks of arrays that would each cost NumPy a few microseconds."""

from libc.math cimport isfinite

from fastreg._core.buffers cimport values
from fastreg._core.vector cimport simd


def largest_size(array):
    """The largest magnitude in a float64 array, or NaN if it is not finite."""
    flat = array.ravel("K")
    if not flat.flags.aligned:
        flat = flat.copy()
    return simd.max_abs(len(flat), values(flat))


def all_finite(array):
    """`array` is float64."""
    return isfinite(<double>largest_size(array)) != 0
