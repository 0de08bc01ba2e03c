from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.penalty cimport Penalty


cdef class ResidualDescent:
    cdef ColumnWorkingSet members
    cdef double[::1] iterates, guess, guess_state
    cdef double worst  # slope of the last sweep, over what the penalty allows at accuracy 1
    cdef double rate  # by which that fell with each sweep of the last cycle

    cdef bint cycle(
        self, const Penalty* penalty, double accuracy, Py_ssize_t sweeps
    ) except -1 nogil
    cdef int sweep(self, const Penalty* penalty) except -1 nogil
    cdef int accelerate(self, const Penalty* penalty) except -1 nogil
    cdef double objective(
        self, const Penalty* penalty, const double* w, const double* state
    ) noexcept nogil
