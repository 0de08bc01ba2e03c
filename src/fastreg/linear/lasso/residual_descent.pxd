from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.penalty cimport Penalty


cdef class ResidualDescent:
    cdef ColumnWorkingSet members
    cdef double[::1] iterates, guess, guess_state

    cdef int descend(
        self, const Penalty* penalty, double accuracy, Py_ssize_t max_sweeps
    ) except -1 nogil
    cdef bint sweep(self, const Penalty* penalty, double accuracy) except -1 nogil
    cdef int accelerate(self, const Penalty* penalty) except -1 nogil
    cdef double objective(
        self, const Penalty* penalty, const double* w, const double* state
    ) noexcept nogil
