"""One pass over the rows of [X y 1] that sums their cross-products."""

from fastreg._core.blas cimport syrk
from fastreg._core.matrix cimport GRAM_ALIGNMENT
from fastreg._core.vector cimport simd
from fastreg.linear.design cimport DenseDesign, Design

import numpy as np

from fastreg._core.threads import check_interrupt

cdef enum:
    WIDEST_WITHOUT_BLAS = 128
    NARROW_BLOCK = 3072  # doubles: the block stays in the first-level cache
    BLAS_ROWS = 512


def cross_products(Design design, Design targets, Py_ssize_t start, Py_ssize_t stop):
    """B'B for rows start:stop of B = [design, targets, sqrt(weights)]."""
    cdef Py_ssize_t p = design.n_features, width = p + targets.n_features + 1
    cdef Py_ssize_t padded = (width + GRAM_ALIGNMENT - 1) // GRAM_ALIGNMENT * GRAM_ALIGNMENT
    cdef bint use_blas = width > WIDEST_WITHOUT_BLAS
    cdef Py_ssize_t height = min(
        stop - start, <Py_ssize_t>BLAS_ROWS if use_blas else max(NARROW_BLOCK // padded, 64)
    )
    # BLAS takes either order, which spares a transposition.
    cdef bint by_column = (
        use_blas and isinstance(design, DenseDesign) and (<DenseDesign>design).matrix.col_step != 1
    )
    cdef Py_ssize_t row_step = 1 if by_column else padded, col_step = height if by_column else 1
    design.prepare_rows()
    result = np.zeros((padded, padded))
    cdef double[:, ::1] gram = result
    cdef double[::1] buffer = np.zeros(height * padded + GRAM_ALIGNMENT)
    cdef double* block = <double*>((<size_t>&buffer[0] + 63) & ~<size_t>63)
    cdef Py_ssize_t i, j, rows
    with nogil:
        while start < stop:
            rows = min(height, stop - start)
            design.pack_rows(start, start + rows, block, row_step, col_step)
            targets.pack_rows(start, start + rows, block + p * col_step, row_step, col_step)
            for i in range(rows):
                block[i * row_step + (width - 1) * col_step] = (
                    design.row_scale[start + i] if design.row_scale else 1
                )
            if use_blas:
                syrk(
                    not by_column, width, rows, 1, block, max(row_step, col_step),
                    1, &gram[0, 0], padded,
                )
                with gil:
                    check_interrupt()
            else:
                simd.add_gram(rows, width, padded, block, &gram[0, 0])
            start += rows
        for i in range(width):
            for j in range(i):
                gram[i, j] = gram[j, i]
    return result[:width, :width]
