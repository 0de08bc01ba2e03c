"""The product of a dense matrix with the coefficients of any number of targets."""

from libc.limits cimport INT_MAX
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
    cdef Py_ssize_t k = product.targets, p = product.A.cols, height = VECTOR_BAND, i, t
    cdef double* sums = vector
    cdef double* intercepts = NULL  # for a whole band
    cdef bint finite = True
    cdef Matrix band
    if k > 1:
        height = min(band_height(&product.A, p + 2 * k), stop - start)
        scratch = empty(height * (p + 2 * k))
        sums = values(scratch)
        intercepts = sums + height * k
        for i in range(height):
            for t in range(k):
                intercepts[i * k + t] = product.intercept[t] if product.intercept else 0
    with nogil:
        while start < stop:
            band = submatrix(&product.A, start, min(height, stop - start), 0, p)
            if not product.single:
                sums = <double*>product.out + start * k
            if k > 1:
                multiply_band(&band, product.coef, k, intercepts + height * k, sums)
                simd.axpy(band.rows * k, 1, intercepts, sums)
            else:
                simd.matvec(&band, product.coef, sums)
                if product.intercept:
                    add_constant(band.rows, product.intercept[0], sums)
            finite &= isfinite(simd.max_abs(band.rows * k, sums)) != 0
            for i in range(band.rows * k if product.single else 0):
                (<float*>product.out)[start * k + i] = sums[i]
            start += band.rows
    return finite


cdef inline void add_constant(Py_ssize_t n, double constant, double* x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] += constant


cdef void multiply_band(
    const Matrix* band, const double* coef, Py_ssize_t targets, double* scratch, double* out
) noexcept nogil:
    cdef Matrix A = readable_by_blas(band, NULL, scratch)
    gemm(
        not is_by_row(band), True, A.rows, targets, A.cols, 1, <const double*>A.data,
        max(A.row_step, A.col_step), coef, A.cols, 0, out, targets,
    )


cdef Matrix readable_by_blas(
    const Matrix* A, const double* row_scale, double* scratch
) noexcept nogil:
    """A with its rows scaled, as plain doubles with one unit step, in `scratch` if need be."""
    cdef bint by_row = is_by_row(A)
    cdef Py_ssize_t gap = A.col_step if by_row else A.row_step
    cdef Py_ssize_t step = A.row_step if by_row else A.col_step
    cdef Py_ssize_t length = A.cols if by_row else A.rows
    if gap == 1 and 1 < length <= step <= INT_MAX and not (A.single or A.center or row_scale):
        return A[0]
    cdef Matrix packed = Matrix(
        scratch, False, A.rows, A.cols, A.cols if by_row else 1, 1 if by_row else A.rows, NULL
    )
    simd.pack(A, row_scale, scratch, packed.row_step, packed.col_step)
    return packed
