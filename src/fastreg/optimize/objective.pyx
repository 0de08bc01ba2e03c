"""The functions that the driver can minimise: compiled, Python, and without a gradient."""

from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport INFINITY, NAN, cbrt, fabs, isfinite, sqrt

from fastreg._core.buffers cimport address
from fastreg.optimize.buffers cimport copy, new_vector, read_vector, real_array
from fastreg.optimize.differences cimport Stencil, place_stencil

import numpy as np

ctypedef double (*Function)(int, const double*, double*, void*) noexcept nogil

SIGNATURE = "double (int, double *, double *, void *)"


cdef class Objective:
    """A function with its gradient. See objective.pxd."""

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        with gil:
            raise NotImplementedError

    cdef bint sharpen(self) noexcept nogil:
        return False


cdef class LowLevelObjective(Objective):
    """A `scipy.LowLevelCallable` with the signature SIGNATURE."""

    cdef object owner
    cdef Function function
    cdef void* user_data
    cdef int n

    def __init__(self, function, int n):
        if function.signature != SIGNATURE:
            raise ValueError(
                f"A compiled objective must have the signature {SIGNATURE!r}. "
                f"Got {function.signature!r} instead."
            )
        # A LowLevelCallable is a tuple that starts with a capsule: SciPy's ccallback.h reads it so.
        capsule = tuple.__getitem__(function, 0)
        self.function = <Function>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.user_data = PyCapsule_GetContext(capsule)
        self.owner, self.n = function, n

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        return self.function(self.n, x, gradient, self.user_data)


cdef double read_value(object returned) except? -1:
    if isinstance(returned, float):
        return returned
    array = real_array(returned, "The objective")
    if array.size != 1:
        raise ValueError("The user-provided objective function must return a scalar value.")
    return address(array)[0]


cdef class PythonObjective(Objective):
    """`fun` with a callable `jac`, or with `jac` None if `fun` returns the gradient too."""

    cdef object fun, jac
    cdef tuple args
    cdef Py_ssize_t n
    cdef bint started

    def __init__(self, fun, jac, tuple args, Py_ssize_t n):
        self.fun, self.jac, self.args, self.n = fun, jac, args, n
        self.calls_python = True

    cdef int note_type(self, object returned) except -1:
        self.single |= getattr(getattr(returned, "dtype", None), "char", None) == "f"
        self.started = True
        return 0

    cdef object call(self, object function, const double* x):
        fresh = new_vector(self.n, x)
        return function(fresh, *self.args) if self.args else function(fresh)

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        with gil:
            return self.evaluate_in_python(x, gradient)

    cdef double evaluate_in_python(self, const double* x, double* gradient) except? -1:
        returned = self.call(self.fun, x)
        if self.jac is None:
            try:
                returned, slopes = returned
            except (TypeError, ValueError):
                raise ValueError(
                    "With jac=True the objective must return a pair: its value and its gradient."
                ) from None
        cdef double value = read_value(returned)
        if isfinite(value):
            if self.jac is not None:
                slopes = self.call(self.jac, x)
            read_vector(slopes, self.n, gradient, "The gradient")
            if not self.started:
                self.note_type(slopes)
                self.note_type(returned)
        return value


cdef class ComplexStepObjective(PythonObjective):
    """The gradient of an analytic function as Im f(x + ih) / h, which has no cancellation."""

    cdef double evaluate_in_python(self, const double* x, double* gradient) except? -1:
        cdef double step, value = read_value(self.call(self.fun, x))
        cdef Py_ssize_t i
        for i in range(self.n if isfinite(value) else 0):
            step = 1e-20 * (fabs(x[i]) or 1)
            point = new_vector(self.n, x).astype(complex)
            point[i] += step * 1j
            gradient[i] = read_value(np.imag(self.fun(point, *self.args))) / step
            self.extra_values += 1
        return value


cdef class DifferencedObjective(PythonObjective):
    """Forward differences, and central ones once sharpened. No point leaves the bounds.

    A step is a fraction of the variable's size, but at least of the largest size up to 1 that it
    has had. A step that the objective does not feel is lengthened. `absolute_step` or
    `relative_step` (one value a variable, or None) replaces that rule.
    """

    cdef object arrays
    cdef const double* start
    cdef const double* lower
    cdef const double* upper
    cdef const double* absolute_step
    cdef const double* relative_step
    cdef double* point
    cdef double* least_size
    cdef bint central, felt

    def __init__(
        self, fun, args, start, bint central, lower, upper, absolute_step, relative_step
    ):
        PythonObjective.__init__(self, fun, None, args, len(start))
        work = np.zeros(2 * self.n)
        self.arrays = work, start, lower, upper, absolute_step, relative_step
        self.point, self.start = address(work), address(start)
        self.least_size = self.point + self.n
        self.lower, self.upper = address(lower), address(upper)
        self.absolute_step, self.relative_step = address(absolute_step), address(relative_step)
        self.central, self.differenced = central, True

    cdef bint sharpen(self) noexcept nogil:
        cdef bint was_forward = not self.central
        self.central = True
        return was_forward

    cdef double evaluate_in_python(self, const double* x, double* gradient) except? -1:
        returned = self.call(self.fun, x)
        cdef double value = read_value(returned)
        cdef Py_ssize_t i
        if not self.started:
            self.note_type(returned)
        self.felt = False
        copy(self.n, x, self.point)
        for i in range(self.n if isfinite(value) else 0):
            gradient[i] = self.partial(i, value, 1)
        # If f seems constant, a variable that started at zero may just have huge units.
        for i in range(self.n if isfinite(value) and not self.felt else 0):
            if self.start[i] == 0:
                gradient[i] = self.partial(i, value, 1e150)
        return value

    cdef double partial(self, Py_ssize_t i, double value, double largest_size) except? -1:
        cdef double x = self.point[i], change, slope, size
        cdef double precision = precision_of(self), rounding = precision * fabs(value)
        cdef double fraction = cbrt(precision) if self.central else sqrt(precision)
        if self.absolute_step:
            return self.difference(i, value, self.absolute_step[i], &change)
        if self.relative_step:
            return self.difference(i, value, self.relative_step[i] * (fabs(x) or 1), &change)
        self.least_size[i] = max(self.least_size[i], min(fabs(x), 1))
        size = max(fabs(x), self.least_size[i]) or 1
        slope = self.difference(i, value, fraction * size, &change)
        # Zero says nothing of a variable's units, so there the step may be far too long.
        while not self.least_size[i] and change > 0.01 * fabs(value) > 0 and size > 1e-150:
            size *= 1e-4
            slope = self.difference(i, value, fraction * size, &change)
        if change < 100 * rounding and self.sharpen():
            return self.partial(i, value, largest_size)
        while (
            self.central and change < min(1e4 * rounding, 1e-5 * fabs(value))
            and fraction * size < 0.003 * max(fabs(x), largest_size)
        ):
            size *= 30
            slope = self.difference(i, value, fraction * size, &change)
        if largest_size > 1 and not change < 1e-3 * fabs(value):
            return 0  # the end of a plateau, not a gentle slope
        if self.central and self.single:
            # Float32 needs steps so long that Richardson's extrapolation is worth its cost.
            slope += (slope - self.difference(i, value, 2 * fraction * size, &change)) / 3
        return slope

    cdef double difference(
        self, Py_ssize_t i, double value, double step, double* change
    ) except? -1:
        """Estimate a partial derivative, and set `change` to the most that f moved."""
        cdef double x = self.point[i], near, far = 0
        cdef double low = self.lower[i] if self.lower else -INFINITY
        cdef double high = self.upper[i] if self.upper else INFINITY
        cdef Stencil stencil
        change[0] = INFINITY
        if low == high:
            return 0
        # Where f turns out not to be finite, the second round stays on the other side.
        for _ in range(2):
            stencil = place_stencil(x, step, low, high, self.central)
            near = self.value_at(i, stencil.near) - value
            if self.central:
                far = self.value_at(i, stencil.far) - value
            if isfinite(near + far):
                change[0] = max(fabs(near), fabs(far))
                self.felt |= change[0] > 0
                return stencil.near_weight * near + stencil.far_weight * far
            if (stencil.far if isfinite(near) else stencil.near) > x:
                high = x
            else:
                low = x
            if low == high:
                break
        return NAN

    cdef double value_at(self, Py_ssize_t i, double coordinate) except? -1:
        cdef double original = self.point[i]
        self.point[i] = coordinate
        returned = self.call(self.fun, self.point)
        self.point[i] = original
        self.extra_values += 1
        return read_value(returned)
