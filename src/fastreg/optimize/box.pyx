"""The check of a box, which would cost NumPy several microseconds."""

from libc.math cimport INFINITY

from fastreg._core.buffers cimport address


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
