cimport cython

from fastreg.optimize.objective cimport Objective


cdef struct Point:
    double* x
    double* gradient
    double value


@cython.final
cdef class Problem:
    cdef Objective objective
    cdef object arrays
    cdef Py_ssize_t n, evaluations
    cdef const double* start
    cdef const double* lower  # both NULL without bounds
    cdef const double* upper
    cdef double weight  # a power of two that multiplies f, so that squares stay in range
    cdef double* peak  # the largest magnitude that each variable has had
    cdef double* scratch  # n values, if there are bounds
    cdef Py_ssize_t next_check, check_gap
    cdef double checked

    cdef int evaluate(self, Point* point) except -1 nogil
    cdef int allow_interrupt(self) except -1
    cdef bint move(self, const double* x, double t, const double* d, double* out) noexcept nogil
    cdef void drop_blocked(
        self, const double* x, double sign, const double* d, const double* v, double* out
    ) noexcept nogil
    cdef void visit(self, const double* x) noexcept nogil
    cdef double size(self, Py_ssize_t i, double x) noexcept nogil
    cdef bint is_small(self, const double* x, double t, const double* d, double tol) noexcept nogil
