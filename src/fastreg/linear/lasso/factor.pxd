from fastreg.linear.lasso.working_set cimport WorkingSet


cdef class Factor:
    cdef WorkingSet members
    cdef Py_ssize_t size
    cdef Py_ssize_t[::1] feature
    cdef unsigned char[::1] holds  # by feature
    cdef double[:, ::1] R

    cdef bint extend(
        self, Py_ssize_t count, double ridge, const double* ridge_factor, double damping
    ) except -1 nogil
    cdef int remove(self, Py_ssize_t position, double* half_solved) except -1 nogil
    cdef void truncate(self, Py_ssize_t size) noexcept nogil
    cdef void solve_lower(self, double* b) noexcept nogil
    cdef void solve_upper(self, double* b) noexcept nogil
