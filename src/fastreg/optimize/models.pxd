from fastreg.optimize.fit cimport Fit


cdef class Model:
    cdef object function, arrays
    cdef object derivative, loss
    cdef readonly Py_ssize_t m, n
    cdef double precision  # the relative rounding of its values
    cdef const double* weights
    cdef Py_ssize_t weight_step  # from one fit's weights to the next

    cdef int evaluate(self, Fit** fits, Py_ssize_t count) except -1 nogil
    cdef object call(self, Fit** fits, Py_ssize_t count)
    cdef object as_rows(self, object returned, Py_ssize_t count)
    cdef void deliver(self, Fit* fit, const double* values) noexcept nogil
    cdef Py_ssize_t count_points(self, const Fit* fit) noexcept
    cdef int differentiate(self, Fit* fit) except -1
    cdef double robust_misfit(self, const double* residuals) except? -1
    cdef int reweight(self, Fit* fit) except -1
