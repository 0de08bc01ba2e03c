"""Levenberg-Marquardt steps: minimise |J d + r|^2 + damping |D d|^2 within the bounds.

Everything here works on the triangular factor of J, so its cost does not depend on m.
"""

from libc.math cimport expm1, fabs, sqrt
from libc.string cimport memset

from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy
from fastreg.optimize.triangle cimport (
    factorise,
    length,
    noise_in_column,
    row_of,
    solve,
    solve_transposed,
)

# Models are often singular on a bound (a width or an amplitude of zero), so a step goes only this
# far towards it. The next one, if it heads there too, arrives.
cdef double APPROACH = 0.9


cdef double scaled_length(const Fit* fit, const double* v, double* scratch) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(fit.n):
        scratch[j] = fit.scales[j] * v[j]
    return length(fit.n, scratch)


cdef double natural_scale(const Fit* fit, Py_ssize_t j) noexcept nogil:
    """The length of column j, raised where that would let a feeble parameter move freely."""
    cdef double own = fit.factor.lengths[j]
    return max(own, min(0.1 * fit.misfit / fabs(fit.x[j]), 1e4 * own)) if fit.x[j] else own


cdef double slope_along(const Fit* fit, Py_ssize_t j) noexcept nogil:
    """The product of the residuals with column j scaled to unit length."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(j + 1):
        total += row_of(&fit.factor, i)[j] * row_of(&fit.factor, i)[fit.n]
    return total


cdef bint is_blocked(const Fit* fit, Py_ssize_t j) noexcept nogil:
    return fit.lower != NULL and (
        (fit.origin[j] <= fit.lower[j] and slope_along(fit, j) > 0)
        or (fit.origin[j] >= fit.upper[j] and slope_along(fit, j) < 0)
    )


cdef double unit_gradient(const Fit* fit, Py_ssize_t j) noexcept nogil:
    """`slope_along`, or zero where that pushes against a bound."""
    return 0 if is_blocked(fit, j) else slope_along(fit, j)


cdef void apply_factor(
    const Fit* fit, const double* step, double* scratch, double* out
) noexcept nogil:
    """out = Q'J step"""
    cdef Py_ssize_t j
    for j in range(fit.n):
        scratch[j] = step[j] * fit.factor.lengths[j]
    for j in range(fit.n):
        out[j] = simd.dot(fit.n - j, row_of(&fit.factor, j) + j, scratch + j)


cdef int reduce(Fit* fit, Workspace* work, double damping) except -1 nogil:
    """Factor the problem in the parameters that are not held, in units of the column lengths."""
    cdef Py_ssize_t i, j, n = fit.n, m = 2 * n if damping else n
    cdef double* column
    cdef bint unchanged = damping == 0
    for j in range(n):
        if work.held[j] or row_of(&fit.factor, j)[j] <= noise_in_column(&fit.factor, fit.noise, j):
            unchanged = False
    if unchanged:
        copy(n * (n + 1), fit.factor.rows, fit.reduced.rows)
        for j in range(n):
            fit.reduced.lengths[j] = 1
        return 0
    memset(work.columns, 0, m * (n + 1) * sizeof(double))
    for j in range(n):
        column = work.columns + j * m
        work.first[j] = fit.step[j] if work.held[j] else 0
        if fit.factor.lengths[j] and not work.held[j]:
            for i in range(j + 1):
                column[i] = row_of(&fit.factor, i)[j]
            if damping:
                column[n + j] = sqrt(damping) * (fit.scales[j] / fit.factor.lengths[j])
    column = work.columns + n * m
    apply_factor(fit, work.first, work.second, column)
    for i in range(n):
        column[i] += row_of(&fit.factor, i)[n]
    factorise(&fit.reduced, m, work.columns, NULL if damping else fit.noise, work.columns)
    return 0


cdef int reduce_all(Fit* fit, Workspace* work) except -1 nogil:
    """Factor the problem in every parameter that the bounds do not fix."""
    cdef Py_ssize_t j
    for j in range(fit.n):
        work.held[j] = fit.lower != NULL and fit.lower[j] == fit.upper[j]
    reduce(fit, work, 0)
    return 0


cdef inline double in_own_units(const Fit* fit, Py_ssize_t j, double value) noexcept nogil:
    return value / fit.reduced.lengths[j] / fit.factor.lengths[j] if value else 0


cdef double solve_reduced(Fit* fit, Workspace* work, double damping, double* out) except? -1 nogil:
    """Write the step of the free parameters to `out`, and return |Q'r|."""
    cdef Py_ssize_t j
    reduce(fit, work, damping)
    for j in range(fit.n):
        work.first[j] = -row_of(&fit.reduced, j)[fit.n]
    cdef double explained = length(fit.n, work.first)
    solve(&fit.reduced, fit.n, work.first)
    for j in range(fit.n):
        out[j] = fit.step[j] if work.held[j] else in_own_units(fit, j, work.first[j])
    return explained


cdef double gauss_newton_step(Fit* fit, Workspace* work) except? -1 nogil:
    """The undamped step of the parameters that are free and determined. Returns |Q'r|."""
    cdef Py_ssize_t j
    for j in range(fit.n):
        fit.step[j], work.held[j] = 0, is_blocked(fit, j)
    return solve_reduced(fit, work, 0, fit.step)


cdef int trust_region_step(Fit* fit, Workspace* work) except -1 nogil:
    """Turn the Gauss-Newton step into one within the radius and the bounds."""
    cdef Py_ssize_t j
    fit.step_length = scaled_length(fit, fit.step, work.first)
    if fit.step_length <= 1.1 * fit.radius:
        fit.damping = 0
    else:
        find_damping(fit, work)
    fit.bent = False
    if fit.lower:
        follow_bounds(fit, work)
        fit.step_length = scaled_length(fit, fit.step, work.first)
    # The fall of the model, -(2 r + J d)'J d, as a fraction of the cost.
    apply_factor(fit, fit.step, work.first, fit.linear)
    fit.predicted, fit.correction = 0, fit.step_length
    for j in range(fit.n):
        fit.predicted -= (
            (2 * row_of(&fit.factor, j)[fit.n] + fit.linear[j]) / fit.origin_misfit
            * (fit.linear[j] / fit.origin_misfit)
        )
    for j in range(fit.n):
        if fit.geometric[j] and not fit.bent and fabs(fit.step[j]) < 8 * fabs(fit.origin[j]):
            fit.step[j] = fit.origin[j] * expm1(fit.step[j] / fit.origin[j])
        else:
            fit.geometric[j] = False
    return 0


cdef int find_damping(Fit* fit, Workspace* work) except -1 nogil:
    """Newton's method on 1 / |D d| = 1 / radius, which is nearly linear (More, 1978)."""
    cdef double low = 0, high, damping = fit.damping
    cdef Py_ssize_t j
    for j in range(fit.n):
        work.first[j] = unit_gradient(fit, j) * (fit.factor.lengths[j] / (fit.scales[j] or 1))
    high = min(length(fit.n, work.first) / fit.radius, 1e200)
    for _ in range(20):
        if not low < damping < high:
            damping = max(1e-3 * high, sqrt(low) * sqrt(high))
        fit.damping = damping
        solve_reduced(fit, work, damping, fit.step)
        fit.step_length = scaled_length(fit, fit.step, work.first)
        if not fabs(fit.step_length - fit.radius) > 0.1 * fit.radius:
            return 0
        if fit.step_length > fit.radius:
            low = damping
        else:
            high = damping
        for j in range(fit.n):
            work.first[j] = in_own_units(fit, j, work.first[j] / fit.step_length * fit.scales[j])
        solve_transposed(&fit.reduced, 0, work.first)
        damping += (fit.step_length / fit.radius - 1) / simd.dot(fit.n, work.first, work.first)
    return 0


cdef int follow_bounds(Fit* fit, Workspace* work) except -1 nogil:
    """Go towards the step until a parameter meets its bound, hold it, and solve for the rest."""
    cdef double* goal = work.spreads
    cdef double fraction, room, side, stop = 0
    cdef Py_ssize_t j, first
    copy(fit.n, fit.step, goal)
    memset(fit.step, 0, fit.n * sizeof(double))
    while True:
        fraction, first = 1, -1
        for j in range(fit.n):
            side = 1 if goal[j] > 0 else -1
            room = (fit.upper[j] if side > 0 else fit.lower[j]) - fit.origin[j]
            if not work.held[j] and side * goal[j] > side * room:
                # A little extra makes the clipped point land on the bound exactly.
                room *= 1 + 1e-15 if fit.near_bound[j] == side else APPROACH
                if max((room - fit.step[j]) / (goal[j] - fit.step[j]), 0) < fraction:
                    fraction = max((room - fit.step[j]) / (goal[j] - fit.step[j]), 0)
                    first, stop = j, room
        for j in range(fit.n):
            fit.step[j] += fraction * (goal[j] - fit.step[j])
        if first < 0:
            return 0
        fit.step[first], work.held[first], fit.bent = stop, True, True
        solve_reduced(fit, work, fit.damping, goal)


cdef void note_geometric(Fit* fit, const double* correction) noexcept nogil:
    """Find the parameters that the path bends as it would x exp(d / x), by about d^2 / 2x.

    An amplitude before an exponential does, and would otherwise creep along its valley.
    """
    cdef double relative, bend
    cdef Py_ssize_t j
    for j in range(fit.n):
        relative = fit.step[j] / fit.origin[j]
        bend = 2 * correction[j] / (relative * fit.step[j])
        if fit.geometric[j]:
            fit.geometric[j] = not -1.5 < bend < -0.6
        else:
            fit.geometric[j] = fit.damping > 0 and 0.05 < fabs(relative) < 1 and 0.6 < bend < 1.6


cdef bint correct_step(
    Fit* fit, Workspace* work, const double* residuals, double least
) noexcept nogil:
    """Bend the step to follow the model's curvature, if that changes it by `least` to a half.

    This is geodesic acceleration, with the second derivative taken from the trial's own
    `residuals`: the correction cancels what they hold beyond r + J d.
    """
    cdef Py_ssize_t i, j, n = fit.n
    cdef double* change = work.first
    cdef const double* linear = fit.linear
    for j in range(n):
        change[j] = 0
        if fit.reduced.lengths[j]:
            change[j] = -simd.dot(fit.m, fit.jacobian + j * fit.m, residuals)
            change[j] /= fit.factor.lengths[j]
            for i in range(j + 1):
                change[j] += row_of(&fit.factor, i)[j] * (linear[i] + row_of(&fit.factor, i)[n])
            change[j] /= fit.reduced.lengths[j]
    solve_transposed(&fit.reduced, 0, change)
    solve(&fit.reduced, n, change)
    for j in range(n):
        change[j] = in_own_units(fit, j, change[j])
    cdef double size = scaled_length(fit, change, work.second)
    if fit.correction == fit.step_length:
        note_geometric(fit, change)
    if not least * fit.step_length < size < 0.5 * fit.correction:
        return False
    fit.correction = size
    simd.axpy(n, 1, change, fit.step)
    return True
