from fastreg.linear.lasso.factor cimport Factor
from fastreg.linear.lasso.penalty cimport Penalty
from fastreg.linear.lasso.working_set cimport WorkingSet


cdef class GramDescent:
    cdef WorkingSet members
    cdef Factor factor
    cdef Py_ssize_t failed_budget
    cdef double factored_l2, damping
    cdef double[::1] half_solved, direction

    cdef int approach(self, const Penalty* penalty) except -1 nogil
    cdef bint sweep_to(self, const Penalty* penalty, double accuracy) except -1 nogil
    cdef bint slopes_are_within(self, const Penalty* penalty, double accuracy) noexcept nogil
    cdef int solve(self, const Penalty* penalty) except -1 nogil
    cdef Py_ssize_t sweep(self, const Penalty* penalty, bint zeros_only) except -1 nogil
    cdef bint support_is_optimal(self, const Penalty* penalty) noexcept nogil
    cdef int factor_support(self, const Penalty* penalty) except -1 nogil
    cdef int exact_step(self, const Penalty* penalty) except -1 nogil
