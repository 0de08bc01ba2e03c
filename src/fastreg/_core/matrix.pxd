from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int16_t


cdef struct Matrix:
    # A view of `data - center` whose steps are counted in elements.
    const void* data
    bint single  # float32, not float64
    Py_ssize_t rows, cols, row_step, col_step
    const double* center  # one value a column, or NULL


cdef struct Primitives:
    # Each is documented in primitives.pyx.
    double (*dot)(Py_ssize_t n, const double* x, const double* y) noexcept nogil
    double (*max_abs)(Py_ssize_t n, const double* x) noexcept nogil
    void (*axpy)(Py_ssize_t n, double a, const double* x, double* y) noexcept nogil
    void (*rotate)(Py_ssize_t n, double c, double s, double* x, double* y) noexcept nogil
    void (*matvec)(const Matrix* A, const double* w, double* out) noexcept nogil
    void (*rmatvec)(const Matrix* A, const double* r, double* out) noexcept nogil
    void (*column_sums)(
        const Matrix* A, const double* weights, double* sums, double* squares
    ) noexcept nogil
    void (*pack)(
        const Matrix* A, const double* row_scale, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil
    void (*add_gram)(
        Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t step, const double* block, double* gram
    ) noexcept nogil
    void (*quantise)(Py_ssize_t n, double scale, const double* x, int16_t* out) noexcept nogil
    double (*short_dot)(Py_ssize_t n, const int16_t* x, const float* y) noexcept nogil
    Py_ssize_t widest_gram  # for more columns than this, BLAS beats add_gram


cdef enum:
    # add_gram works on whole tiles, so its step must be a multiple of this at every level.
    GRAM_ALIGNMENT = 8
    # short_dot takes lengths that are multiples of this, and keeps as many sums.
    SHORT_BLOCK = 32


cdef inline Matrix row_major(
    const double* data, Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t row_step
) noexcept nogil:
    return Matrix(data, False, rows, cols, row_step, 1, NULL)


cdef inline Matrix view_matrix(object X) except *:
    """Of an aligned float32 or float64 array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
    cdef Py_ssize_t size = view.itemsize
    # A single column is one long line, which is quicker than many of length one.
    cdef Matrix matrix = Matrix(
        view.buf, size == 4, view.shape[0], view.shape[1], view.strides[0] // size,
        view.strides[1] // size if view.shape[1] > 1 else 0, NULL,
    )
    PyBuffer_Release(&view)
    return matrix


cdef inline bint is_by_row(const Matrix* A) noexcept nogil:
    """Whether the values of a row lie closer together than those of a column."""
    return A.col_step == 1 or 0 < max(A.col_step, -A.col_step) < max(A.row_step, -A.row_step)


cdef inline Matrix submatrix(
    const Matrix* A, Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, Py_ssize_t cols
) noexcept nogil:
    cdef Matrix part = A[0]
    cdef Py_ssize_t offset = row * A.row_step + col * A.col_step
    part.data = <const char*>A.data + offset * (4 if A.single else 8)
    part.rows, part.cols = rows, cols
    if part.center:
        part.center += col
    return part
