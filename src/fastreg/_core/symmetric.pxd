cdef void mirror_upper(double* matrix, Py_ssize_t n, Py_ssize_t step) noexcept nogil
cdef bint extend_cholesky(double* matrix, int step, int done, int n) except -1 nogil
cdef void divide(
    const double* factor, int step, int n, bint transposed, double* rows, int count
) noexcept nogil
cdef void delete_column(
    double* factor, Py_ssize_t step, Py_ssize_t n, Py_ssize_t column, double* rows, Py_ssize_t width
) noexcept nogil
