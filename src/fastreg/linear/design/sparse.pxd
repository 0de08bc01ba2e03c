cimport cython
from libc.stdint cimport int32_t, int64_t

from fastreg.linear.design.base cimport Design

ctypedef fused position:
    int32_t
    int64_t


cdef struct Compressed:
    # The rows of a CSR matrix, or the columns of a CSC one.
    Py_ssize_t count
    const Py_ssize_t* starts
    const int32_t* positions
    const double* values


cdef class SparseDesign(Design):
    cdef readonly object storage, implicit_center
    cdef const double* shift  # implicit_center
    cdef Compressed rows, columns  # count is 0 for a layout that is not at hand


cdef inline double indexed_dot(
    const cython.floating* stored, const position* positions, Py_ssize_t start, Py_ssize_t stop,
    const double* v,
) noexcept nogil:
    """stored[start:stop] . v[positions[start:stop]]"""
    cdef double a = 0, b = 0, c = 0, d = 0
    while start + 4 <= stop:
        a += stored[start] * v[positions[start]]
        b += stored[start + 1] * v[positions[start + 1]]
        c += stored[start + 2] * v[positions[start + 2]]
        d += stored[start + 3] * v[positions[start + 3]]
        start += 4
    while start < stop:
        a += stored[start] * v[positions[start]]
        start += 1
    return (a + b) + (c + d)


cdef inline double line_dot(const Compressed* lines, Py_ssize_t i, const double* v) noexcept nogil:
    return indexed_dot(lines.values, lines.positions, lines.starts[i], lines.starts[i + 1], v)


cdef inline void add_line(
    const Compressed* lines, Py_ssize_t i, double factor, double* out
) noexcept nogil:
    """out += factor * line i"""
    cdef Py_ssize_t k
    for k in range(lines.starts[i], lines.starts[i + 1]):
        out[lines.positions[k]] += factor * lines.values[k]
