"""Checks of small arrays that would each cost NumPy a few microseconds."""

from libc.math cimport INFINITY, isfinite

from fastreg._core.vector cimport simd
from fastreg._core.buffers cimport address


def all_finite(array):
    """`array` is float64."""
    flat = array.ravel("K")
    return isfinite(simd.max_abs(flat.size, address(flat)))


def inspect_box(lower, upper):
    """Whether C-contiguous float64 bounds are in order, and whether any is finite."""
    cdef const double* low = address(lower)
    cdef const double* high = address(upper)
    cdef bint ordered = True, bounded = False
    cdef Py_ssize_t i
    for i in range(lower.size):
        ordered &= low[i] <= high[i]
        bounded |= low[i] != -INFINITY or high[i] != INFINITY
    return ordered, bounded
