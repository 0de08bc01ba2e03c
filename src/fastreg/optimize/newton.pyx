"""Newton's direction, from a given or a differenced Hessian."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, isfinite, sqrt
from scipy.linalg.cython_lapack cimport dpotri, dpotrs

from fastreg._core.buffers cimport address
from fastreg._core.symmetric cimport extend_cholesky, mirror_upper
from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy, new_vector, read_vector
from fastreg.optimize.direction cimport Direction
from fastreg.optimize.problem cimport Point, Problem

import numpy as np

from fastreg._core.factorisations import eigh


cdef class Newton(Direction):
    """Solves B d = -g, on B scaled to a unit diagonal.

    With `modify`, an indefinite B has its eigenvalues replaced by their magnitudes, which makes
    d go downhill along negative curvature. `hessian` is a function of x, or None.
    """

    cdef object hessian, storage
    cdef bint modify, factored, definite
    cdef Py_ssize_t hessians
    cdef double* matrix
    cdef double* factor  # Cholesky's if `definite`, or else the eigenvectors as rows
    cdef double* eigenvalues
    cdef double* units
    cdef double* work

    def __init__(self, Problem problem not None, hessian, bint modify):
        Direction.__init__(self, problem)
        cdef Py_ssize_t n = self.n
        self.hessian, self.modify = hessian, modify
        self.storage = np.empty(n * (2 * n + 3))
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
        copy(size, B, self.factor)
        self.definite = extend_cholesky(self.factor, n, 0, n)
        if not self.definite:
            if not isfinite(simd.max_abs(size, B)):
                return False
            with gil:
                eigenvalues, vectors = eigh(new_vector(size, B).reshape(n, n))
                rows = vectors.T.copy()
                copy(n, address(eigenvalues), self.eigenvalues)
                copy(size, address(rows), self.factor)
        self.factored = True
        return True

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil:
        cdef int n = self.n, one = 1, info
        cdef double curvature, least
        cdef const double* vector
        cdef Py_ssize_t i
        if not self.decompose(point):
            return False
        for i in range(n):
            self.work[i], out[i] = -gradient[i] * self.units[i], 0
        if self.definite:
            dpotrs(b"L", &n, &one, self.factor, &n, self.work, &n, &info)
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
        return True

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
        inverse = new_vector(self.n * self.n, self.factor).reshape(n, n)
        if self.definite:
            dpotri(b"L", &n, address(inverse), &n, &info)
            mirror_upper(address(inverse), n, n)
        else:
            eigenvalues = new_vector(n, self.eigenvalues)
            kept = np.abs(eigenvalues) > n * DBL_EPSILON * np.abs(eigenvalues).max()
            inverse = inverse[kept].T / eigenvalues[kept] @ inverse[kept]
        units = new_vector(n, self.units)
        inverse *= units * self.problem.weight
        inverse *= units[:, None]
        return {"nhev": self.hessians, "hess_inv": inverse}
