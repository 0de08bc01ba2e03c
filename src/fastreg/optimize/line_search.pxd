from fastreg.optimize.problem cimport Point, Problem


cdef enum Outcome:
    ACCEPTED
    NO_DECREASE
    NO_BOTTOM


cdef struct Trial:
    double step, value, slope


cdef class LineSearch:
    cdef readonly bint monotone
    cdef double sigma
    cdef Py_ssize_t max_trials
    # The search in progress.
    cdef Problem problem
    cdef const Point* origin
    cdef const double* direction
    cdef Point* point
    cdef Trial first
    cdef bint clipped

    cdef int search(
        self, Problem problem, const Point* origin, const double* direction, double slope,
        Point* point,
    ) except -1 nogil
    cdef int choose_step(self) except -1 nogil
    cdef int try_step(self, double step, Trial* trial) except -1 nogil
    cdef bint is_blurred(self, const Trial* trial) noexcept nogil
    cdef bint decreases(self, const Trial* trial) noexcept nogil
    cdef bint is_negligible(self, double step) noexcept nogil
