from fastreg._core.matrix cimport Matrix, is_by_row

cdef enum:
    TASK_ELEMENTS = 1 << 19  # enough to repay waking a thread
    MIN_LINE = 512  # shorter pieces of a contiguous line defeat the prefetcher
    BAND_ELEMENTS = 1 << 14  # a band of rows that stays in cache between two steps


cdef struct Product:
    # out = A coef' + intercept, in C order
    Matrix A
    const double* coef  # a row for each target
    const double* intercept  # or NULL
    Py_ssize_t targets
    void* out
    bint single  # out is float32


cdef inline Py_ssize_t band_height(const Matrix* A, Py_ssize_t width) noexcept nogil:
    """The rows of A to take at a time, if each takes up `width` doubles."""
    return max(BAND_ELEMENTS // width, 64 if is_by_row(A) else 256)


cdef Matrix readable_by_blas(
    const Matrix* A, const double* row_scale, double* scratch
) noexcept nogil
cdef bint find_product(const Product* product, object n_jobs) except -1
