"""The hot loops of wide and of large sparse problems."""

from fastreg._core.blas cimport syrk
from fastreg._core.matrix cimport Matrix, submatrix
from fastreg._core.vector cimport simd
from fastreg.linear.design cimport Compressed, DenseDesign, SparseDesign

import numpy as np

from fastreg._core.threads import check_interrupt

cdef enum:
    BAND = 264  # columns packed at a time; a power of two would make rows share cache sets


def row_products(DenseDesign design, Py_ssize_t start, Py_ssize_t stop):
    """The upper triangle of B B', where B is columns start:stop of the design."""
    cdef Py_ssize_t count, n = design.n_samples
    cdef bint by_column = design.matrix.col_step != 1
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


def normal_product(
    SparseDesign design, const double[::1] v, double offset, Py_ssize_t start, Py_ssize_t stop,
    double[::1] out,
):
    """Set `out` to S't and return the sum of t = W (Sv - offset), for stored rows S = start:stop.

    Each row is read from memory once, for both products.
    """
    cdef const Compressed* lines = &design.rows
    cdef const int* positions = lines.positions
    cdef const double* stored = lines.values
    cdef Py_ssize_t i, k, m, first, last
    cdef double[4] sums
    cdef double factor, total = 0
    assert lines.count and v.shape[0] == out.shape[0] == design.n_features
    with nogil:
        for k in range(out.shape[0]):
            out[k] = 0
        for i in range(start, stop):
            first, last = lines.starts[i], lines.starts[i + 1]
            for m in range(4):
                sums[m] = 0
            k = first
            while k + 4 <= last:
                for m in range(4):
                    sums[m] += stored[k + m] * v[positions[k + m]]
                k += 4
            for m in range(k, last):
                sums[0] += stored[m] * v[positions[m]]
            factor = (sums[0] + sums[1]) + (sums[2] + sums[3]) - offset
            if design.row_scale:
                factor *= design.row_scale[i] * design.row_scale[i]
            total += factor
            for k in range(first, last):
                out[positions[k]] += factor * stored[k]
    return total
