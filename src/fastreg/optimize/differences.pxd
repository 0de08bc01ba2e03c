# Where to evaluate a function to estimate its slope at x without leaving [low, high].

from libc.math cimport copysign, fabs


cdef struct Stencil:
    # f'(x) = near_weight (f(near) - f(x)) + far_weight (f(far) - f(x))
    double near, far, near_weight, far_weight


cdef inline Stencil place_stencil(
    double x, double step, double low, double high, bint second_order
) noexcept nogil:
    """A first-order stencil uses only `near`. Needs low < high."""
    cdef double near, far, reach = 2 * step if second_order else step
    if second_order and low <= x - step and x + step <= high:
        near, far = x + step, x - step
    else:
        if x + reach > high:
            reach = copysign(min(reach, max(high - x, x - low)), (high - x) - (x - low))
        far = min(max(x + reach, low), high)
        near = x + 0.5 * reach if second_order else far
    # The weights come from the offsets as rounded.
    cdef double a = near - x, b = far - x
    if a == b or fabs(a) == 0:
        return Stencil(far, far, 1 / b, 0)
    return Stencil(near, far, b / (b - a) / a, a / (a - b) / b)
