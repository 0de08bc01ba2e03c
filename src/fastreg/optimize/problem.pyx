"""An objective with its start and bounds."""

cimport cython
from libc.math cimport fabs

from fastreg._core.vector cimport simd
from fastreg._core.buffers cimport address

from time import perf_counter

import numpy as np

from fastreg._core.threads import check_interrupt


@cython.final
cdef class Problem:
    def __init__(self, Objective objective not None, start, lower, upper):
        self.objective, self.n, self.weight = objective, len(start), 1
        peak = np.empty(self.n)
        self.arrays = start, lower, upper, peak
        self.start, self.lower, self.upper = address(start), address(lower), address(upper)
        self.peak = address(peak)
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
        cdef Py_ssize_t i
        cdef bint clipped = False
        for i in range(self.n):
            out[i] = x[i] + t * d[i]
        if self.lower:
            for i in range(self.n):
                if self.blocks(i, out[i], d[i]):
                    out[i], clipped = self.upper[i] if d[i] > 0 else self.lower[i], True
        return clipped

    cdef bint blocks(self, Py_ssize_t i, double x, double change) noexcept nogil:
        """Whether a bound keeps variable i from leaving x in the direction of `change`."""
        return (change < 0 and x <= self.lower[i]) or (change > 0 and x >= self.upper[i])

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
