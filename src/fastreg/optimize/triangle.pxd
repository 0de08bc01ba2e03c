cdef struct Triangle:
    # The QR factor of [A b] with the columns of A scaled to unit length.
    Py_ssize_t n
    double* rows  # R, then Q'b, with room for n + 1 rows. A dependent column has a zero row.
    double* lengths  # of the n + 1 columns


cdef inline double* row_of(const Triangle* factor, Py_ssize_t i) noexcept nogil:
    return factor.rows + i * (factor.n + 1)


cdef inline bint has_full_rank(const Triangle* factor) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(factor.n):
        if row_of(factor, i)[i] == 0:
            return False
    return True


cdef double length(Py_ssize_t n, const double* v) noexcept nogil
cdef int factorise(
    Triangle* factor, Py_ssize_t m, const double* columns, const double* noise, double* scratch
) except -1 nogil
cdef double noise_in_column(
    const Triangle* factor, const double* noise, Py_ssize_t j
) noexcept nogil
cdef void solve(const Triangle* factor, Py_ssize_t size, double* v) noexcept nogil
cdef void solve_transposed(const Triangle* factor, Py_ssize_t first, double* v) noexcept nogil
cdef int invert(const Triangle* factor, double* inverse, double* spreads) except -1 nogil
