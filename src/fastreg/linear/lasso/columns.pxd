from fastreg.linear.lasso.penalty cimport Penalty
from fastreg.linear.lasso.working_set cimport WorkingSet


cdef double[:, ::1] aligned_rows(Py_ssize_t count, Py_ssize_t length)


cdef class ColumnWorkingSet(WorkingSet):
    cdef Py_ssize_t n_samples
    cdef const double[::1] y
    cdef const double* row_scale
    cdef double[::1] state, residual, previous_residual
    cdef bint bounded  # whether `bound` holds for previous_residual
    cdef Py_ssize_t[::1] stale

    cdef int update_state(self) except -1 nogil
    cdef int correlate_with_state(self) except -1 nogil

    # What each kind of storage provides.
    cdef void reset(self, const double* y, double* state) noexcept nogil
    cdef double dot(self, Py_ssize_t s, const double* state) noexcept nogil
    cdef void subtract(self, Py_ssize_t s, double amount, double* state) noexcept nogil
    cdef void read_residual(self, const double* state, double* residual) noexcept nogil
    cdef double sweep_cost(self) noexcept nogil
    cdef double gram_cost(self) noexcept nogil
    cdef int tighten(self, Py_ssize_t count, const Penalty* penalty) except -1 nogil
