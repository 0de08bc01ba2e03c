from fastreg.optimize.damping cimport Workspace
from fastreg.optimize.fit cimport Fit


cpdef enum Status:
    RUNNING
    SMALL_GRADIENT
    SMALL_DECREASE
    SMALL_STEP
    SETTLED
    AT_ROUNDING
    TOO_MANY_EVALUATIONS
    STUCK
    FLAT
    BAD_START
    BAD_JACOBIAN
    STOPPED


cdef struct Tolerances:
    double ftol, xtol, gtol  # not applied if negative
    bint minpack  # xtol and gtol are scaled as in leastsq, not as in least_squares


cdef struct Accuracy:
    # The largest over the parameters, in units of the default tolerance.
    double step, jacobian_error


cdef double blur(const Fit* fit) noexcept nogil
cdef int measure_accuracy(Fit* fit, Workspace* work, Accuracy* accuracy) except -1 nogil
cdef bint meets_gtol(const Fit* fit, const Tolerances* tolerances) noexcept nogil
cdef bint meets_xtol(const Fit* fit, Workspace* work, const Tolerances* tolerances) noexcept nogil
cdef Status judge_standstill(Fit* fit, Workspace* work, bint differenced) except RUNNING nogil
