"""Triangular factors of small least-squares problems, right at any scale of the columns."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, cbrt, fabs, sqrt
from libc.string cimport memset

from fastreg._core.blas cimport syrk
from fastreg._core.interrupts cimport account
from fastreg._core.vector cimport simd

from fastreg._core.threads import blas_threads_for

cdef Py_ssize_t STRIP = 512  # rows that stay in cache while all their products are taken
cdef Py_ssize_t BLAS_STRIP = 2048
cdef Py_ssize_t MANY_COLUMNS = 24  # from here BLAS takes the products
# Cholesky's factor loses eps / pivot, so smaller pivots are left to Gram-Schmidt.
cdef double LEAST_PIVOT = 1e-4


cdef inline bint is_safe_square(double square) noexcept nogil:
    return 1e-280 < square < 1e280


cdef double length(Py_ssize_t n, const double* v) noexcept nogil:
    """The Euclidean norm, without overflow or underflow; NaN if v is not finite."""
    cdef double square = simd.dot(n, v, v)
    if is_safe_square(square):
        return sqrt(square)
    cdef double largest = simd.max_abs(n, v)
    cdef Py_ssize_t i
    square = 0
    for i in range(n if largest > 0 else 0):
        square += (v[i] / largest) * (v[i] / largest)
    return largest * sqrt(square)


cdef int factorise(
    Triangle* factor, Py_ssize_t m, const double* columns, const double* noise, double* scratch
) except -1 nogil:
    """Factor n + 1 columns of m values. `scratch` is as large, and may be `columns` itself.

    A column is dependent if what is left of it is within its relative `noise` (NULL: rounding).
    """
    if not factorise_products(factor, m, columns, noise):
        orthogonalise(factor, m, columns, noise, scratch)
    return 0


cdef double noise_in_column(
    const Triangle* factor, const double* noise, Py_ssize_t j
) noexcept nogil:
    """How much may be left of a dependent column: its own error and that of its parts."""
    if not noise:
        return 8 * DBL_EPSILON
    cdef double total = noise[j]
    cdef Py_ssize_t i
    for i in range(j):
        total += fabs(row_of(factor, i)[j]) * noise[i]
    return 4 * total


cdef int sum_products(Triangle* factor, Py_ssize_t m, const double* columns) except -1 nogil:
    cdef Py_ssize_t i, j, strip, count, n = factor.n, spent = 0
    cdef Py_ssize_t height = BLAS_STRIP if n >= MANY_COLUMNS else STRIP
    cdef const double* part
    memset(factor.rows, 0, (n + 1) * (n + 1) * sizeof(double))
    for strip in range((m + height - 1) // height):
        part, count = columns + strip * height, min(height, m - strip * height)
        account(&spent, count * n * n // 8)
        if n >= MANY_COLUMNS:
            syrk(False, n + 1, count, 1, part, m, 1, factor.rows, n + 1)
            continue
        for i in range(n + 1):
            for j in range(i, n + 1):
                row_of(factor, i)[j] += simd.dot(count, part + i * m, part + j * m)
    return 0


cdef bint factorise_products(
    Triangle* factor, Py_ssize_t m, const double* columns, const double* noise
) except -1 nogil:
    """Cholesky's method, in one pass over the columns. False if it would be inaccurate."""
    cdef Py_ssize_t i, j, n = factor.n, spent = 0
    cdef double* row
    cdef double* lengths = factor.lengths
    cdef double scale
    if n < MANY_COLUMNS:
        sum_products(factor, m, columns)
    else:
        with gil:
            # BLAS's threads would also spin against those of NumPy in the user's function.
            with blas_threads_for(cbrt(<double>m * n * n), threaded_from=80):
                with nogil:
                    sum_products(factor, m, columns)
    for i in range(n + 1):
        lengths[i] = sqrt(row_of(factor, i)[i])
        if not is_safe_square(row_of(factor, i)[i]) and simd.max_abs(m, columns + i * m) != 0:
            return False
    for i in range(n):
        row = row_of(factor, i)
        account(&spent, i * (n - i))
        for j in range(i):
            row[j] = 0
            simd.axpy(n + 1 - i, -row_of(factor, j)[i], row_of(factor, j) + i, row + i)
        if lengths[i]:
            if not row[i] > LEAST_PIVOT * lengths[i] * lengths[i]:
                return False
            scale = 1 / sqrt(row[i])
            for j in range(i, n + 1):
                row[j] *= scale
    for j in range(n):
        scale = 1 / lengths[j] if lengths[j] else 0
        for i in range(j + 1):
            row_of(factor, i)[j] *= scale
        if lengths[j] and row_of(factor, j)[j] <= noise_in_column(factor, noise, j):
            return False
    return True


cdef int orthogonalise(
    Triangle* factor, Py_ssize_t m, const double* columns, const double* noise, double* work
) except -1 nogil:
    """Modified Gram-Schmidt, which is backward stable when b is taken as one more column."""
    cdef Py_ssize_t i, j, rank = 0, n = factor.n, spent = 0
    cdef double* row
    cdef double* column
    cdef double size
    memset(factor.rows, 0, n * (n + 1) * sizeof(double))
    for j in range(n + 1):
        factor.lengths[j] = length(m, columns + j * m)
        if factor.lengths[j] < 1e-300:
            factor.lengths[j] = 0
        size = 1 if j == n else factor.lengths[j] or INFINITY
        for i in range(j * m, j * m + m):
            work[i] = columns[i] * (1 / size)
    for j in range(n):
        row, column = row_of(factor, j), work + j * m
        account(&spent, 2 * m * (n - j))
        size = length(m, column)
        if rank < m and size > noise_in_column(factor, noise, j):
            row[j], rank = size, rank + 1
            for i in range(j + 1, n + 1):
                row[i] = simd.dot(m, column, work + i * m) / size
                simd.axpy(m, -row[i] / size, column, work + i * m)
    return 0


cdef void solve(const Triangle* factor, Py_ssize_t size, double* v) noexcept nogil:
    """v = R^-1 v on the leading `size` columns, with zero for dependent ones."""
    cdef const double* row
    cdef Py_ssize_t i
    for i in range(size - 1, -1, -1):
        row = row_of(factor, i)
        v[i] = (v[i] - simd.dot(size - i - 1, row + i + 1, v + i + 1)) / row[i] if row[i] else 0


cdef void solve_transposed(const Triangle* factor, Py_ssize_t first, double* v) noexcept nogil:
    """v = R'^-1 v, where v is zero before `first`."""
    cdef const double* row
    cdef Py_ssize_t i
    for i in range(first, factor.n):
        row = row_of(factor, i)
        v[i] = v[i] / row[i] if row[i] else 0
        simd.axpy(factor.n - i - 1, -v[i], row + i + 1, v + i + 1)


cdef int invert(const Triangle* factor, double* inverse, double* spreads) except -1 nogil:
    """The rows of R^-1, and their lengths: the standard errors for unit noise."""
    cdef Py_ssize_t i, n = factor.n, spent = 0
    memset(inverse, 0, n * n * sizeof(double))
    for i in range(n):
        account(&spent, (n - i) * (n - i) // 2)
        inverse[i * n + i] = 1
        solve_transposed(factor, i, inverse + i * n)
        spreads[i] = sqrt(simd.dot(n - i, inverse + i * n + i, inverse + i * n + i))
    return 0
