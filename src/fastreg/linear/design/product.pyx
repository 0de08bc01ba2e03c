"""The product of a dense matrix with the coefficients of any number of targets."""

from libc.math cimport isfinite

from fastreg._core.blas cimport gemm
from fastreg._core.buffers cimport values
from fastreg._core.matrix cimport submatrix
from fastreg._core.vector cimport simd

from numpy import empty

from fastreg._core.threads import parallel_map, row_blocks

cdef enum:
    VECTOR_BAND = 2048


cdef bint find_product(const Product* product, object n_jobs) except -1:
    """Fill `product.out`, and say whether it is finite."""
    cdef Py_ssize_t width = product.A.cols * (1 + product.targets // 8) + product.targets
    if product.targets == 0:
        return True
    if product.A.rows * width < TASK_ELEMENTS:
        return multiply_rows(product, 0, product.A.rows)
    return multiply_in_threads(product, TASK_ELEMENTS // 2 // width, n_jobs)


cdef bint multiply_in_threads(const Product* product, Py_ssize_t height, object n_jobs) except -1:
    cdef Py_ssize_t lowest = 4 if product.targets == 1 else 128
    height = max(height, lowest if is_by_row(&product.A) else MIN_LINE, product.A.rows // 64)
    bands = row_blocks(product.A.rows, min(height, max(64 * TASK_ELEMENTS // product.A.cols, 4)))
    return all(parallel_map(lambda band: multiply_rows(product, band[0], band[1]), bands, n_jobs))


cdef bint multiply_rows(const Product* product, Py_ssize_t start, Py_ssize_t stop) except -1:
    cdef double[VECTOR_BAND] vector
    cdef Py_ssize_t k = product.targets, p = product.A.cols, height = VECTOR_BAND, count, i
    cdef double* sums = vector
    cdef double* packed = NULL
    cdef bint finite = True
    cdef Matrix band
    if k > 1:
        height = min(band_height(&product.A, p + k), stop - start)
        scratch = empty(height * (k + p))
        sums = values(scratch)
        packed = sums + height * k
    with nogil:
        while start < stop:
            band = submatrix(&product.A, start, min(height, stop - start), 0, p)
            count = band.rows * k
            if not product.single:
                sums = <double*>product.out + start * k
            multiply_band(product, &band, packed, sums)
            finite &= isfinite(simd.max_abs(count, sums)) != 0
            for i in range(count if product.single else 0):
                (<float*>product.out)[start * k + i] = sums[i]
            start += band.rows
    return finite


cdef void multiply_band(
    const Product* product, const Matrix* band, double* packed, double* out
) noexcept nogil:
    cdef Py_ssize_t i, k = product.targets, p = band.cols
    cdef bint by_row = is_by_row(band)
    cdef double intercept = product.intercept[0] if product.intercept else 0
    if k == 1:
        simd.matvec(band, product.coef, out)
        for i in range(band.rows):
            out[i] += intercept
        return
    simd.pack(band, NULL, packed, p if by_row else 1, 1 if by_row else band.rows)
    gemm(
        not by_row, True, band.rows, k, p, 1, packed, p if by_row else band.rows, product.coef, p,
        0, out, k,
    )
    if product.intercept:  # a column of ones times a row of intercepts
        for i in range(band.rows):
            packed[i] = 1
        gemm(False, False, band.rows, k, 1, 1, packed, 1, product.intercept, k, 1, out, k)
