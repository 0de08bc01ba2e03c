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
                fit.noise[j] = 4 * fit.precision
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
        if plan_step(fits[k], j):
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
            if not (combine_slopes if fit.column.central else judge_forward)(fit, j):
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
    # A parameter that happens to be near zero has the range of the model, not of its own size.
    cdef double least = min(max(30 * size, 1e-3 * whole), 0.03 * whole, 1)
    cdef double guess = max(min(size, whole), 1e-9 * size, least) or 1
    return min(guess, fit.straight[j]) if fit.straight[j] else guess


cdef bint plan_step(Fit* fit, Py_ssize_t j) noexcept nogil:
    """Choose the first step to try. False if the bounds fix the parameter."""
    cdef Column* column = &fit.column
    cdef double size = fabs(fit.x[j]), reach = size or 1, ratio = fit.precision
    column.low = fit.lower[j] if fit.lower else -INFINITY
    column.high = fit.upper[j] if fit.lower else INFINITY
    if column.low == column.high:
        return not clear_column(fit, j)
    if fit.slopes[j] > 0:
        reach = linear_range(fit, j)
        ratio = min(fit.precision * max(fit.level / fit.slopes[j] / reach, 1), 1e-4)
    column.central, column.trend, column.gap = fit.central, 0, 0
    column.step = max(reach * (cbrt(ratio) if fit.central else sqrt(ratio)), 4e-16 * size)
    if fit.central and fit.straight[j] == INFINITY:
        column.step = max(column.step, 0.01 * reach)
    return True


cdef inline double rounding(const Fit* fit, Py_ssize_t j, double slope) noexcept nogil:
    """The relative error that rounding leaves in a column of length `slope`."""
    cdef double change = slope * fabs(fit.column.stencil.near - fit.x[j])
    return fit.precision * max(fit.level, slope * fabs(fit.x[j])) / change if change else 1


cdef bint judge_forward(Fit* fit, Py_ssize_t j) noexcept nogil:
    """Accept the column unless the model barely moved, or moved too much to trust."""
    fit.slopes[j] = length(fit.m, fit.jacobian + j * fit.m)
    cdef double lost = rounding(fit, j, fit.slopes[j])
    cdef double bent = fit.column.step / linear_range(fit, j)
    fit.noise[j] = lost + bent
    if fit.noise[j] < max(1e-3, 30 * sqrt(fit.precision)) and (
        fit.slopes[j] * fit.column.step <= sqrt(sqrt(fit.precision)) * fit.height
    ):
        return True
    fit.column.central = True
    return False


cdef bint combine_slopes(Fit* fit, Py_ssize_t j) noexcept nogil:
    """Make a second-order column from the slopes to the near and the far point."""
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
    return judge_step(fit, j, length(fit.m, far))


cdef bint judge_step(Fit* fit, Py_ssize_t j, double disagreement) noexcept nogil:
    """Accept a central column whose two slopes agree and stand above rounding, or try anew."""
    cdef Column* column = &fit.column
    cdef double x = fabs(fit.x[j]), slope = fit.slopes[j], longest = 0.02 * max(x, 1), growth
    cdef double lost = rounding(fit, j, slope), bent = disagreement / slope if slope else INFINITY
    cdef bint is_felt = (
        rounding(fit, j, max(slope, disagreement)) <= max(1e-4, 30 * sqrt(fit.precision))
    )
    fit.noise[j] = lost + min(bent * bent, 0.01)
    # A lengthened step that meets a jump has slopes on one side only, and so a `bent` of 2.
    if column.trend > 0 and bent > 1 or column.trend >= 0 and not is_felt:
        if column.step < 0.5 * longest:
            growth = 30 if is_felt else min(max(1e5 * lost, 10), 1e3)
            return rescale(fit, j, min(growth, longest / column.step))
        return (lost < 0.1 and bent < 1) or clear_column(fit, j)
    if column.trend > 0:
        return True
    # Curvature and kinks leave less of a gap at a shorter step. The model's own noise does not,
    # unless it rounds to nothing: one that solves an ODE, say, has fewer digits than its type.
    cdef double gap = disagreement * column.step
    if column.trend < 0 and (gap > 0.3 * column.gap or max(slope, gap) == 0) and (
        10 * fit.precision * fit.level < column.gap < 1e-5 * fit.height
    ):
        fit.precision, fit.slopes[j], fit.central = column.gap / fit.level, 0, True
        return not plan_step(fit, j)
    column.gap = gap
    if lost < 0.1 and bent < 0.2 and bent * bent <= 1e-6 + 30 * lost:
        fit.straight[j] = column.step / bent if bent > 10 * lost else INFINITY if lost < 1e-7 else 0
        return True
    if is_felt and column.step > 1e-14 * x and column.trend > -4:
        return rescale(fit, j, max(min(cbrt(lost / bent / bent), 0.1), 1e-3) if bent < 1 else 1e-3)
    # Slopes that differ however short the step mark a kink, where their mean serves, or a jump.
    fit.noise[j] = lost
    return (lost < 0.1 and slope * column.step <= 1e-5 * fit.height) or clear_column(fit, j)


cdef bint rescale(Fit* fit, Py_ssize_t j, double factor) noexcept nogil:
    fit.column.step = max(factor * fit.column.step, 1e-15 * fabs(fit.x[j]))
    fit.column.trend += 1 if factor > 1 else -1
    return False
