"""Jacobians by differences, with steps fitted to how each parameter acts on the model.

A step h suffers rounding of eps L / h, where L is the change that would move the model by its
largest term, and truncation of h / N (squared if central), where N is the range in which the
parameter acts linearly. Both are estimated from the previous Jacobian, and h balances them.
"""

from libc.math cimport INFINITY, cbrt, fabs, isfinite, sqrt
from libc.string cimport memset

from fastreg.optimize.buffers cimport copy
from fastreg.optimize.differences cimport place_stencil
from fastreg.optimize.fit cimport Column, Request
from fastreg.optimize.triangle cimport length

cdef int MAX_ROUNDS = 12


cdef int differentiate(Model model, Fit** fits, Py_ssize_t count, Fit** pending) except -1 nogil:
    """Fill each fit's Jacobian, slopes and noise. `pending` has room for 2 count pointers."""
    cdef Py_ssize_t j, k
    cdef Fit* fit
    for k in range(count):
        fit = fits[k]
        fit.jacobians += 1
        copy(fit.n, fit.x, fit.request.point)
        if model.derivative is not None:
            with gil:
                model.differentiate(fit)
            for j in range(fit.n):
                fit.slopes[j] = length(fit.m, fit.jacobian + j * fit.m)
                fit.noise[j] = 4 * model.precision
    if model.derivative is None:
        for j in range(model.n):
            difference_column(model, j, fits, count, pending)
    return 0


cdef int difference_column(
    Model model, Py_ssize_t j, Fit** fits, Py_ssize_t count, Fit** pending
) except -1 nogil:
    """One call of the model, two if central, and more for the fits whose step proves unsuitable."""
    cdef Fit** central = pending + count
    cdef Fit* fit
    cdef Py_ssize_t k, waiting = 0, centrals, left
    for k in range(count):
        if plan_step(fits[k], j, model.precision):
            pending[waiting], waiting = fits[k], waiting + 1
    for _ in range(MAX_ROUNDS):
        centrals = left = 0
        for k in range(waiting):
            fit = pending[k]
            fit.column.stencil = place_stencil(
                fit.x[j], fit.column.step, fit.column.low, fit.column.high, fit.column.central
            )
            request_slope(fit, j, fit.column.stencil.near, fit.jacobian + j * fit.m)
        model.evaluate(pending, waiting)
        for k in range(waiting):
            fit = pending[k]
            if fit.column.central:
                request_slope(fit, j, fit.column.stencil.far, fit.trial_values)
                central[centrals], centrals = fit, centrals + 1
        model.evaluate(central, centrals)
        for k in range(waiting):
            fit = pending[k]
            fit.request.point[j] = fit.x[j]
            if not (judge_central if fit.column.central else judge_forward)(
                fit, j, model.precision
            ):
                pending[left], left = fit, left + 1
        waiting = left
        if not waiting:
            break
    for k in range(waiting):
        clear_column(pending[k], j)
    return 0


cdef inline void request_slope(Fit* fit, Py_ssize_t j, double at, double* out) noexcept nogil:
    fit.request.point[j] = at
    fit.request = Request(fit.request.point, out, fit.values, 1 / (at - fit.x[j]))


cdef bint clear_column(Fit* fit, Py_ssize_t j) noexcept nogil:
    memset(fit.jacobian + j * fit.m, 0, fit.m * sizeof(double))
    fit.slopes[j] = fit.noise[j] = 0
    return True


cdef double linear_range(const Fit* fit, Py_ssize_t j) noexcept nogil:
    """N: the parameter's size, or less if a smaller change would move the whole model."""
    cdef double size = fabs(fit.x[j]), whole = fit.height / fit.slopes[j]
    cdef double guess = max(min(size, whole), 1e-9 * size, min(1e-3 * whole, 1)) or 1
    return min(guess, fit.straight[j]) if fit.straight[j] else guess


cdef bint plan_step(Fit* fit, Py_ssize_t j, double precision) noexcept nogil:
    """Choose the first step to try. False if the bounds fix the parameter."""
    cdef Column* column = &fit.column
    cdef double size = fabs(fit.x[j]), reach = size or 1, ratio = precision
    column.low = fit.lower[j] if fit.lower else -INFINITY
    column.high = fit.upper[j] if fit.lower else INFINITY
    if column.low == column.high:
        return not clear_column(fit, j)
    if fit.slopes[j] > 0:
        reach = linear_range(fit, j)
        ratio = min(precision * max(fit.level / fit.slopes[j] / reach, 1), 1e-4)
    column.central, column.trend = fit.central, 0
    column.step = max(reach * (cbrt(ratio) if fit.central else sqrt(ratio)), 4e-16 * size)
    return True


cdef inline double rounding(const Fit* fit, Py_ssize_t j, double precision) noexcept nogil:
    """The relative error that rounding leaves in the column."""
    cdef double change = fit.slopes[j] * fabs(fit.column.stencil.near - fit.x[j])
    return precision * max(fit.level, fit.slopes[j] * fabs(fit.x[j])) / change if change else 1


cdef bint judge_forward(Fit* fit, Py_ssize_t j, double precision) noexcept nogil:
    """Accept the column unless the model barely moved, or moved too much to trust."""
    fit.slopes[j] = length(fit.m, fit.jacobian + j * fit.m)
    cdef double lost = rounding(fit, j, precision)
    cdef double bent = fit.column.step / linear_range(fit, j)
    fit.noise[j] = lost + bent
    if fit.noise[j] < max(1e-3, 30 * sqrt(precision)) and (
        fit.slopes[j] * fit.column.step <= sqrt(sqrt(precision)) * fit.height
    ):
        return True
    fit.column.central = True
    return False


cdef bint judge_central(Fit* fit, Py_ssize_t j, double precision) noexcept nogil:
    """Combine two slopes if they agree and stand above rounding; otherwise change the step."""
    cdef Column* column = &fit.column
    cdef double* near = fit.jacobian + j * fit.m
    cdef double* far = fit.trial_values
    cdef double x = fit.x[j], share = column.stencil.far_weight * (column.stencil.far - x)
    cdef bint near_is_finite = isfinite(length(fit.m, near))
    cdef Py_ssize_t i
    for i in range(fit.m):
        far[i] -= near[i]
        near[i] += share * far[i]
    fit.slopes[j] = length(fit.m, near)
    if not isfinite(fit.slopes[j]):
        if column.trend > 0:
            return clear_column(fit, j)
        # Stay on the side where the model is finite, or else come closer.
        if (column.stencil.near - x) * (column.stencil.far - x) > 0:
            return rescale(fit, j, 1e-3)
        if near_is_finite:
            column.low = x
        else:
            column.high = x
        return False

    cdef double lost = rounding(fit, j, precision)
    if lost > max(1e-4, 30 * sqrt(precision)) and column.trend >= 0:
        if column.step < 0.01 * max(fabs(x), 1):
            return rescale(fit, j, min(1e3, 0.02 * max(fabs(x), 1) / column.step))
    if lost > 0.1:
        return clear_column(fit, j)
    cdef double bent = length(fit.m, far) / fit.slopes[j]
    if bent > 10 * lost:
        fit.straight[j] = column.step / bent
    fit.noise[j] = lost + bent * bent
    if bent < 1e-3 + 10 * lost or (bent < 0.3 and column.trend > 0):
        return True
    # Slopes that differ however short the step mark a kink, where their mean serves, or a jump.
    if column.trend > 0 or lost > 1e-5 or column.step < 1e-14 * fabs(x) or column.trend < -3:
        fit.straight[j] = 0
        if fit.slopes[j] * column.step > 1e-5 * fit.height or column.trend > 0:
            return clear_column(fit, j)
        fit.noise[j] = lost
        return True
    return rescale(fit, j, max(min(1e-4 / bent, 0.1), 1e-4))


cdef bint rescale(Fit* fit, Py_ssize_t j, double factor) noexcept nogil:
    fit.column.step = max(factor * fit.column.step, 1e-15 * fabs(fit.x[j]))
    fit.column.trend += 1 if factor > 1 else -1
    return False
