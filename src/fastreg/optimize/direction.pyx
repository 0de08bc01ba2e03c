"""Gradient descent, which is the base of every direction, and the dense quasi-Newton updates."""

from libc.math cimport INFINITY

from fastreg._core.vector cimport simd
from fastreg._core.buffers cimport address

import numpy as np


cdef class Direction:
    """The negative gradient times s'y / y'y, the step length of Barzilai and Borwein."""

    def __init__(self, Problem problem not None):
        self.problem, self.n = problem, problem.n

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil:
        """Fill `out` with a step, given the projected gradient; or return False to pass."""
        cdef Py_ssize_t i
        for i in range(self.n):
            out[i] = -self.scale * gradient[i]
        return self.scale > 0

    cdef int learn(self, const double* s, const double* y) except -1 nogil:
        """Take note that the step s changed the gradient by y."""
        cdef double scale = simd.dot(self.n, s, y) / simd.dot(self.n, y, y)
        self.scale = scale if 0 < scale < INFINITY else 2 * self.scale
        return 0

    cdef void forget(self) noexcept nogil:
        self.scale = 0

    cdef int curve_downward(self, const Point* point, double* out) except -1 nogil:
        """Fill `out` with a direction of negative curvature, or return False if none is known."""
        return False

    def report(self):
        """The fields that this method adds to the result."""
        return {}


cdef class BFGS(Direction):
    """-Hg, with H+ = H + (1 + y'Hy / s'y) ss' / s'y - (s y'H + Hy s') / s'y.

    Only the lower triangle of H is kept, row after row.
    """

    cdef object storage
    cdef double* triangle
    cdef double* hy
    cdef double* along_s
    cdef double* along_hy
    cdef bint filled

    def __init__(self, Problem problem not None, initial=None):
        Direction.__init__(self, problem)
        self.storage = np.empty(3 * self.n + self.n * (self.n + 1) // 2)
        self.hy = address(self.storage)
        self.along_s, self.along_hy = self.hy + self.n, self.hy + 2 * self.n
        self.triangle = self.hy + 3 * self.n
        if initial is not None:
            self.storage[3 * self.n:] = initial[np.tril_indices(self.n)]
            self.scale, self.filled = 1, True

    cdef void multiply(self, double factor, const double* v, double* out) noexcept nogil:
        cdef const double* row = self.triangle
        cdef Py_ssize_t i
        for i in range(self.n):
            out[i] = factor * simd.dot(i + 1, row, v)
            simd.axpy(i, factor * v[i], row, out)
            row += i + 1

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil:
        if self.scale:
            self.multiply(-1, gradient, out)
        return self.scale > 0

    cdef int learn(self, const double* s, const double* y) except -1 nogil:
        cdef Py_ssize_t i, j, n = self.n
        cdef double* row = self.triangle
        cdef double sy = simd.dot(n, s, y), scale = sy / simd.dot(n, y, y), yhy, growth
        if not 0 < scale < INFINITY:
            return 0
        if not self.scale:
            for i in range(n):
                for j in range(i + 1):
                    row[j] = scale if i == j else 0
                row += i + 1
        self.scale, self.filled = scale, True
        self.multiply(1, y, self.hy)
        yhy = simd.dot(n, y, self.hy)
        if not yhy > 0:
            self.forget()
            return 0
        # The updates are quick to shrink an H that is too large and slow to grow one that is
        # too small, so the latter is scaled up first (Al-Baali, 1998).
        growth = sy / yhy
        if growth > 1:
            for i in range(n * (n + 1) // 2):
                self.triangle[i] *= growth
            for i in range(n):
                self.hy[i] *= growth
            yhy = sy
        self.split_update(s, sy, yhy)
        row = self.triangle
        for i in range(n):
            simd.axpy(i + 1, self.along_s[i], s, row)
            simd.axpy(i + 1, self.along_hy[i], self.hy, row)
            row += i + 1
        return 0

    cdef void split_update(self, const double* s, double sy, double yhy) noexcept nogil:
        """Write the update as along_s s' + along_hy (Hy)'."""
        cdef Py_ssize_t i
        for i in range(self.n):
            self.along_s[i] = ((1 + yhy / sy) * s[i] - self.hy[i]) / sy
            self.along_hy[i] = -s[i] / sy

    def report(self):
        inverse = np.eye(self.n)
        cdef double* full = address(inverse)
        cdef const double* row = self.triangle
        cdef Py_ssize_t i, j
        for i in range(self.n if self.filled else 0):
            for j in range(i + 1):
                full[i * self.n + j] = full[j * self.n + i] = row[j] * self.problem.weight
            row += i + 1
        return {"hess_inv": inverse}


cdef class DFP(BFGS):
    """-Hg, with H+ = H + ss' / s'y - Hy y'H / y'Hy."""

    cdef void split_update(self, const double* s, double sy, double yhy) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n):
            self.along_s[i] = s[i] / sy
            self.along_hy[i] = -self.hy[i] / yhy
