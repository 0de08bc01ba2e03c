"""When a Levenberg-Marquardt fit is finished."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from fastreg.optimize.damping cimport gauss_newton_step, scaled_length, unit_gradient
from fastreg.optimize.triangle cimport invert, length

# A parameter is to be known to this fraction of its size (or of its standard error, if that is
# larger), and to the second fraction of its standard error.
cdef double OF_SIZE = 3e-7, OF_ERROR = 1e-3


cdef double blur(const Fit* fit) noexcept nogil:
    """The relative change in the cost that rounding can cause."""
    return 4 * fit.precision * (4 + fit.level / fit.origin_misfit)


cdef inline double deviation(const Fit* fit) noexcept nogil:
    return fit.origin_misfit / sqrt(max(fit.points - fit.n, 1))


cdef int measure_accuracy(Fit* fit, Workspace* work, Accuracy* accuracy) except -1 nogil:
    """Weigh the Gauss-Newton step, and the shift that an error E in the Jacobian causes.

    That shift is (J'J)^-1 E'r. The residuals have no pattern, so E'r is about |E| deviations.
    """
    cdef double per_unit, error, size, tolerance, noise = 0
    cdef Py_ssize_t j
    accuracy[0] = Accuracy(0, 0)
    invert(&fit.reduced, work.inverse, work.spreads)
    for j in range(fit.n):
        noise = max(noise, fit.noise[j] * work.spreads[j])
        if fit.reduced.lengths[j] and not work.spreads[j]:
            noise = INFINITY  # a better Jacobian may show that the column is not dependent
    for j in range(fit.n):
        if work.spreads[j]:
            per_unit = work.spreads[j] / fit.factor.lengths[j] / fit.reduced.lengths[j]
            error, size = per_unit * deviation(fit), fabs(fit.origin[j])
            tolerance = min(OF_SIZE * max(size, error), OF_ERROR * error)
            tolerance += 2 * DBL_EPSILON * size + fit.precision * fit.level * per_unit
            accuracy.step = max(accuracy.step, fabs(fit.step[j]) / tolerance)
            accuracy.jacobian_error = max(accuracy.jacobian_error, noise * error / tolerance)
    # The covariance itself is off by about `noise`.
    accuracy.jacobian_error = max(accuracy.jacobian_error, 1e5 * noise)
    return 0


cdef bint meets_gtol(const Fit* fit, const Tolerances* tolerances) noexcept nogil:
    cdef double unit
    cdef Py_ssize_t j
    for j in range(fit.n):
        unit = 1 / fit.origin_misfit if tolerances.minpack else fit.factor.lengths[j]
        if fabs(unit_gradient(fit, j)) * unit > tolerances.gtol:
            return False
    return True


cdef bint meets_xtol(const Fit* fit, Workspace* work, const Tolerances* tolerances) noexcept nogil:
    cdef double xtol = tolerances.xtol
    if tolerances.minpack:
        return fit.step_length <= xtol * scaled_length(fit, fit.x, work.first)
    return length(fit.n, fit.step) <= xtol * (xtol + length(fit.n, fit.x))


cdef Status judge_standstill(Fit* fit, Workspace* work, bint differenced) except RUNNING nogil:
    """No step helps. That is a minimum if no one parameter promises more than rounding hides."""
    cdef double cosine = 0
    cdef Py_ssize_t j
    for j in range(fit.n):
        cosine = max(cosine, fabs(unit_gradient(fit, j)) / fit.origin_misfit - fit.noise[j])
    if cosine * cosine <= min(1e4 * blur(fit), 1e-4):
        return AT_ROUNDING
    # A model with kinks or numerical noise has no exact slopes. Its fit is as good as they can
    # tell once they point no farther than the standard errors, or than 6 digits.
    cdef double remaining = gauss_newton_step(fit, work)
    if differenced and remaining <= max(
        min(2 * deviation(fit), 0.5 * fit.origin_misfit), 1e-6 * fit.height
    ):
        return AT_ROUNDING
    return STUCK
