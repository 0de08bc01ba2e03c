"""The hot loops of wide and of large sparse problems."""

from fastreg._core.blas cimport syrk
from fastreg._core.matrix cimport Matrix, is_by_row, submatrix
from fastreg._core.vector cimport simd
from fastreg.linear.design.dense cimport DenseDesign
from fastreg.linear.design.sparse cimport Compressed, SparseDesign, add_line, line_dot

import numpy as np

from fastreg._core.threads import check_interrupt

cdef enum:
    BAND = 264  # columns packed at a time; a power of two would make rows share cache sets


def row_products(DenseDesign design, Py_ssize_t start, Py_ssize_t stop):
    """The upper triangle of B B', where B is columns start:stop of the design."""
    cdef Py_ssize_t count, n = design.n_samples
    cdef bint by_column = not is_by_row(&design.matrix)
    cdef Py_ssize_t row_step = 1 if by_column else BAND, col_step = n if by_column else 1
    result = np.zeros((n, n))
    cdef double[:, ::1] products = result
    cdef double[::1] band = np.empty(n * BAND)
    cdef Matrix columns
    while start < stop:
        count = min(<Py_ssize_t>BAND, stop - start)
        with nogil:
            columns = submatrix(&design.matrix, 0, n, start, count)
            simd.pack(&columns, design.row_scale, &band[0], row_step, col_step)
            syrk(
                by_column, n, count, 1, &band[0], n if by_column else BAND, 1, &products[0, 0], n
            )
        check_interrupt()
        start += count
    return result


def weighted_products(
    const double[:, ::1] products, const Py_ssize_t[::1] rows, const double[::1] scales
):
    """products[rows][:, rows] * outer(scales, scales)"""
    result = np.empty((rows.shape[0], rows.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t a, b
    with nogil:
        for a in range(rows.shape[0]):
            for b in range(rows.shape[0]):
                out[a, b] = products[rows[a], rows[b]] * (scales[a] * scales[b])
    return result


def plus_outer_products(const double[:, ::1] matrix, const double[::1] u, const double[::1] v):
    """matrix + u v' + v u'"""
    result = np.empty((u.shape[0], u.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t a, b
    with nogil:
        for a in range(u.shape[0]):
            for b in range(u.shape[0]):
                out[a, b] = matrix[a, b] + (u[a] * v[b] + v[a] * u[b])
    return result


def normal_product(
    SparseDesign design, const double[::1] v, double offset, Py_ssize_t start, Py_ssize_t stop,
    double[::1] out,
):
    """Set `out` to S't and return the sum of t = W (Sv - offset), for stored rows S = start:stop.

    Each row is read from memory once, for both products.
    """
    cdef const Compressed* lines = &design.rows
    cdef Py_ssize_t i, k
    cdef double factor, total = 0
    assert lines.count and v.shape[0] == out.shape[0] == design.n_features
    with nogil:
        for k in range(out.shape[0]):
            out[k] = 0
        for i in range(start, stop):
            factor = line_dot(lines, i, &v[0]) - offset
            if design.row_scale:
                factor *= design.row_scale[i] * design.row_scale[i]
            total += factor
            add_line(lines, i, factor, &out[0])
    return total
