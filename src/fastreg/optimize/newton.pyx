"""Newton's direction, from a given or a differenced Hessian."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from scipy.linalg.cython_lapack cimport dpotri

from fastreg._core.buffers cimport address
from fastreg._core.symmetric cimport divide, mirror_upper
from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy, new_vector, read_vector
from fastreg.optimize.direction cimport Direction
from fastreg.optimize.problem cimport Point, Problem

import numpy as np

from fastreg._core.factorisations import eigh
from fastreg._core.symmetric import cholesky_in_place
from fastreg._core.threads import blas_threads_for

cdef double FAR_SHORT = 30
# An inverse this large may come from rounding alone, and gives way to the pseudo-inverse.
cdef double NEARLY_SINGULAR = 1e10


cdef class Newton(Direction):
    """Solves B d = -g, on B scaled to a unit diagonal.

    With `modify`, an indefinite B has its eigenvalues replaced by their magnitudes, which makes
    d go downhill along negative curvature. `hessian` is a function of x, or None. `lengthen` is
    for a line search that can only shorten d.
    """

    cdef object hessian, storage, squares
    cdef bint modify, lengthen, factored, definite
    cdef Py_ssize_t hessians
    cdef double curvature, stretch  # of B along the last step, and the factor for the next
    cdef double* matrix
    cdef double* factor  # Cholesky's if `definite`, or else the eigenvectors as rows
    cdef double* eigenvalues
    cdef double* units
    cdef double* work

    def __init__(self, Problem problem not None, hessian, bint modify, bint lengthen):
        Direction.__init__(self, problem)
        cdef Py_ssize_t n = self.n
        self.hessian, self.modify, self.lengthen, self.stretch = hessian, modify, lengthen, 1
        self.storage = np.empty(n * (2 * n + 3))
        self.squares = self.storage[:2 * n * n].reshape(2, n, n)
        self.matrix = address(self.storage)
        self.factor = self.matrix + n * n
        self.eigenvalues = self.factor + n * n
        self.units, self.work = self.eigenvalues + n, self.eigenvalues + 2 * n
        problem.objective.sharpen()

    cdef int difference_gradients(self, const Point* point) except -1 nogil:
        cdef Point near = Point(self.work, NULL, 0)
        cdef double step, fraction = 1e-5 if self.problem.objective.differenced else 1.5e-8
        cdef Py_ssize_t i, j, n = self.n
        copy(n, point.x, near.x)
        for i in range(n):
            near.gradient = self.matrix + i * n
            step = fraction * (self.problem.size(i, point.x[i]) if point.x[i] else 1)
            # Turn back from where f is not finite, and lengthen a step lost in rounding.
            for _ in range(8):
                near.x[i] = point.x[i] + step
                self.problem.evaluate(&near)
                if not isfinite(near.value):
                    step = -step
                elif self.is_lost(point, near.gradient[i] - point.gradient[i], i, step):
                    step *= 100
                else:
                    break
            for j in range(n):
                near.gradient[j] = (near.gradient[j] - point.gradient[j]) / (near.x[i] - point.x[i])
            near.x[i] = point.x[i]
        return 0

    cdef bint is_lost(
        self, const Point* point, double change, Py_ssize_t i, double step
    ) noexcept nogil:
        if fabs(step) > 0.01 * max(fabs(point.x[i]), 1):
            return False
        if self.problem.objective.differenced:
            return fabs(change * step) < 1e-12 * fabs(point.value)
        return fabs(change) < 1e-12 * fabs(point.gradient[i])

    cdef int decompose(self, const Point* point) except -1 nogil:
        """Factor the Hessian at `point`. False if it is zero or not finite."""
        cdef Py_ssize_t i, j, n = self.n, size = self.n * self.n
        cdef double* B = self.matrix
        self.hessians += 1
        self.factored = False
        if self.hessian is None:
            self.difference_gradients(point)
        else:
            with gil:
                read_vector(self.hessian(new_vector(n, point.x)), size, B, "The Hessian")
            for i in range(size):
                B[i] *= self.problem.weight
        cdef double largest = simd.max_abs(size, B)
        if not largest > 0:
            return False
        for i in range(n):
            self.units[i] = 1 / sqrt(fabs(B[i * n + i]) or largest)
        for i in range(n):
            for j in range(i + 1):
                B[i * n + j] = B[j * n + i] = (
                    0.5 * (B[i * n + j] + B[j * n + i]) * self.units[i] * self.units[j]
                )
        if not isfinite(simd.max_abs(size, B)):
            return False
        copy(size, B, self.factor)
        with gil:
            self.definite = cholesky_in_place(self.squares[1])
            if not self.definite:
                eigenvalues, vectors = eigh(self.squares[0])
                copy(n, address(eigenvalues), self.eigenvalues)
                self.squares[1] = vectors.T
        self.factored = True
        return True

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil:
        cdef int n = self.n
        cdef double curvature, least
        cdef const double* vector
        cdef Py_ssize_t i
        if not self.decompose(point):
            return False
        for i in range(n):
            self.work[i], out[i] = -gradient[i] * self.units[i], 0
        if self.definite:
            divide(self.factor, n, n, True, self.work, 1)
            divide(self.factor, n, n, False, self.work, 1)
            copy(n, self.work, out)
        else:
            least = simd.max_abs(n, self.eigenvalues) * (1e-8 if self.modify else n * DBL_EPSILON)
            for i in range(n):
                vector, curvature = self.factor + i * n, self.eigenvalues[i]
                if self.modify:
                    curvature = max(fabs(curvature), least)
                if fabs(curvature) >= least:
                    simd.axpy(n, simd.dot(n, vector, self.work) / curvature, vector, out)
        for i in range(n):
            out[i] *= self.units[i]
        self.curvature = -simd.dot(n, gradient, out) / simd.dot(n, out, out)
        for i in range(n):
            out[i] *= self.stretch
        return True

    cdef int learn(self, const double* s, const double* y) except -1 nogil:
        """Near a singular minimum the curvature of B is rounding, and its steps fall far short."""
        cdef double excess = self.curvature * simd.dot(self.n, s, s) / simd.dot(self.n, s, y)
        self.stretch = excess if self.lengthen and FAR_SHORT < excess < INFINITY else 1
        return 0

    cdef int curve_downward(self, const Point* point, double* out) except -1 nogil:
        cdef Py_ssize_t i
        if not self.decompose(point) or self.definite or self.eigenvalues[0] >= 0:
            return False
        # Far enough to change f by about its own size.
        cdef double reach = sqrt(fabs(point.value / self.eigenvalues[0])) or 1
        for i in range(self.n):
            out[i] = reach * self.factor[i] * self.units[i]
        return True

    def report(self):
        cdef int n = self.n, info
        if not self.factored:
            return {"nhev": self.hessians}
        inverse = self.squares[1].copy()
        cdef bint singular = False
        if self.definite:
            with blas_threads_for(n, threaded_from=0):
                dpotri(b"L", &n, address(inverse), &n, &info)
            mirror_upper(address(inverse), n, n)
            singular = not inverse.trace() < NEARLY_SINGULAR
        if singular or not self.definite:
            eigenvalues, vectors = eigh(self.squares[0])
            kept = np.abs(eigenvalues) > (n + 2) * DBL_EPSILON * np.abs(eigenvalues).max()
            inverse = vectors[:, kept] / eigenvalues[kept] @ vectors[:, kept].T
        units = new_vector(n, self.units)
        inverse *= units * self.problem.weight
        inverse *= units[:, None]
        return {"nhev": self.hessians, "hess_inv": inverse}
