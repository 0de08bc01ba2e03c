from fastreg.optimize.problem cimport Point, Problem


cdef class Direction:
    cdef Problem problem
    cdef Py_ssize_t n
    cdef double scale  # s'y / y'y of the latest pair, or 0 if nothing has been learnt

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil
    cdef int learn(self, const double* s, const double* y) except -1 nogil
    cdef void forget(self) noexcept nogil
    cdef int curve_downward(self, const Point* point, double* out) except -1 nogil
