"""An objective with its start and bounds."""

cimport cython
from libc.math cimport fabs

from fastreg._core.buffers cimport address
from fastreg._core.vector cimport simd

from time import perf_counter

import numpy as np

from fastreg._core.threads import check_interrupt


cdef inline double room_ahead(double x, double change, double lower, double upper) noexcept nogil:
    """Positive unless a bound keeps x from moving in the direction of `change`.

    The signs are as good as random, so this is written to need no branch.
    """
    cdef double up = upper - x, down = x - lower
    up = up if change > 0 else 1
    down = down if change < 0 else 1
    return min(up, down)


@cython.final
cdef class Problem:
    def __init__(self, Objective objective not None, start, lower, upper):
        self.objective, self.n, self.weight = objective, len(start), 1
        peak = np.empty(self.n if lower is None else 2 * self.n)
        self.arrays = start, lower, upper, peak
        self.start, self.lower, self.upper = address(start), address(lower), address(upper)
        self.peak = address(peak)
        self.scratch = self.peak + self.n
        cdef double least = 1e-7 * simd.max_abs(self.n, self.start)
        cdef Py_ssize_t i
        for i in range(self.n):
            self.peak[i] = fabs(self.start[i]) or least

    cdef int evaluate(self, Point* point) except -1 nogil:
        cdef Py_ssize_t i
        point.value = self.weight * self.objective.evaluate(point.x, point.gradient)
        if self.weight != 1:
            for i in range(self.n):
                point.gradient[i] *= self.weight
        self.evaluations += 1
        if not self.objective.calls_python and self.evaluations >= self.next_check:
            with gil:
                self.allow_interrupt()
        return 0

    cdef int allow_interrupt(self) except -1:
        """Take Ctrl-C, and space these checks about 20 ms apart: the GIL may be contended."""
        check_interrupt()
        cdef double now = perf_counter()
        cdef Py_ssize_t gap = self.check_gap
        self.check_gap = 2 * gap + 1 if now - self.checked < 0.02 else gap // 2
        self.checked, self.next_check = now, self.evaluations + self.check_gap
        return 0

    cdef bint move(self, const double* x, double t, const double* d, double* out) noexcept nogil:
        """out = x + t d, clipped to the bounds. Says whether that is on or past a new bound."""
        cdef const double* lower = self.lower
        cdef const double* upper = self.upper
        cdef double* blocked = self.scratch
        cdef double least, most
        cdef Py_ssize_t i
        for i in range(self.n):
            out[i] = x[i] + t * d[i]
        if not lower:
            return False
        for i in range(self.n):
            least, most = lower[i], upper[i]
            blocked[i] = 1.0 if room_ahead(out[i], d[i], least, most) <= 0 else 0.0
            out[i] = min(max(out[i], least), most)
        return simd.max_abs(self.n, blocked) > 0

    cdef void drop_blocked(
        self, const double* x, double sign, const double* d, const double* v, double* out
    ) noexcept nogil:
        """out = v, but zero where a bound keeps x from moving along sign * d."""
        cdef const double* lower = self.lower
        cdef const double* upper = self.upper
        cdef double value
        cdef Py_ssize_t i
        for i in range(self.n):
            value = v[i]
            out[i] = 0 if room_ahead(x[i], sign * d[i], lower[i], upper[i]) <= 0 else value

    cdef void visit(self, const double* x) noexcept nogil:
        cdef double* peak = self.peak
        cdef Py_ssize_t i
        for i in range(self.n):
            peak[i] = max(peak[i], fabs(x[i]))

    cdef double size(self, Py_ssize_t i, double x) noexcept nogil:
        """What a change in variable i is measured against. Its past serves where x nears 0."""
        return max(fabs(x), 0.01 * self.peak[i])

    cdef bint is_small(self, const double* x, double t, const double* d, double tol) noexcept nogil:
        """Whether t d changes no variable by more than `tol` of its size."""
        cdef Py_ssize_t i
        for i in range(self.n):
            if fabs(t * d[i]) > tol * self.size(i, x[i]):
                return False
        return True
