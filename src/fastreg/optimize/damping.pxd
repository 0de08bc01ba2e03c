from fastreg.optimize.fit cimport Fit


cdef struct Workspace:
    # Shared by the fits of a batch; nothing in it outlives a call of the model.
    double* columns  # max(m, 2 n) (n + 1) values
    double* inverse  # n n
    # n each
    double* held  # nonzero for a parameter that keeps its present step
    double* spreads
    double* first
    double* second


cdef int reduce_all(Fit* fit, Workspace* work) except -1 nogil
cdef double gauss_newton_step(Fit* fit, Workspace* work) except? -1 nogil
cdef int trust_region_step(Fit* fit, Workspace* work) except -1 nogil
cdef bint correct_step(
    Fit* fit, Workspace* work, const double* residuals, double least
) noexcept nogil
cdef double natural_scale(const Fit* fit, Py_ssize_t j) noexcept nogil
cdef double unit_gradient(const Fit* fit, Py_ssize_t j) noexcept nogil
cdef double scaled_length(const Fit* fit, const double* v, double* scratch) noexcept nogil
