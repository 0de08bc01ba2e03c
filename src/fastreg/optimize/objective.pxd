from libc.float cimport DBL_EPSILON, FLT_EPSILON


cdef class Objective:
    # Subclass this, override `evaluate`, and pass an instance to `fastreg.optimize.minimize` as
    # `fun`: the whole run then goes without the GIL.

    cdef bint calls_python  # keep the GIL, since every evaluation needs it
    cdef char differenced  # the gradient is only an estimate
    cdef char single  # it is computed in float32
    cdef Py_ssize_t extra_values  # values computed for such estimates

    # Return f(x) and fill its gradient. Neither need be finite.
    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil

    # Make later gradients more accurate, and say whether that was possible.
    cdef bint sharpen(self) noexcept nogil


cdef inline double precision_of(Objective objective) noexcept nogil:
    return FLT_EPSILON if objective.single else DBL_EPSILON
