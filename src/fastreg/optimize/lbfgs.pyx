"""Limited-memory BFGS in two passes over its history.

The two-loop recursion only ever combines g with the stored s and y. So one pass takes their
products with g, the recursion runs on those and on a small table of products among the pairs,
and a second pass forms the combination.
"""

from libc.math cimport INFINITY, sqrt

from fastreg._core.buffers cimport address, first_item
from fastreg._core.matrix cimport Matrix, submatrix
from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy
from fastreg.optimize.direction cimport Direction
from fastreg.optimize.problem cimport Point, Problem

import numpy as np

from fastreg._core.threads import parallel_map, row_blocks
from fastreg.optimize.inverse_hessian import LimitedMemoryInverse

# From this many variables the passes are bound by memory, and the history is kept in float32.
# That perturbs the curvature model by 1e-7, and leaves iterates and gradients in float64.
cdef Py_ssize_t LARGE = 4096
cdef Py_ssize_t TASK_VALUES = 1 << 19


cdef class LBFGS(Direction):
    """-Hg, where H is s'y / y'y of the newest pair after a BFGS update for each pair kept."""

    cdef object rows, tables
    cdef Matrix history  # rows 2k and 2k + 1, times their `unit`, are s and y of slot k
    cdef Py_ssize_t capacity, count, newest, reported
    cdef bint incomplete  # the newest y has no products with the older pairs yet
    cdef double* unit
    cdef double* with_gradient  # each row's product with the latest gradient
    cdef double* with_y  # [k, row]: y of slot k times a row that is no newer
    cdef double* factors

    def __init__(self, Problem problem not None, Py_ssize_t capacity):
        Direction.__init__(self, problem)
        cdef bint single = self.n >= LARGE
        self.capacity, self.newest = capacity, -1
        self.rows = np.empty((2 * capacity, self.n), np.float32 if single else np.float64)
        cdef void* first = first_item(self.rows, self.rows.itemsize)
        self.history = Matrix(first, single, 0, self.n, self.n, 1, NULL)
        self.tables = np.zeros(2 * capacity * (capacity + 3))
        self.unit = address(self.tables)
        self.with_gradient, self.factors = self.unit + 2 * capacity, self.unit + 4 * capacity
        self.with_y = self.unit + 6 * capacity

    cdef inline double* products_of(self, Py_ssize_t slot) noexcept nogil:
        return self.with_y + slot * 2 * self.capacity

    cdef inline Py_ssize_t slot(self, Py_ssize_t age) noexcept nogil:
        return self.newest - age + (self.capacity if age > self.newest else 0)

    cdef void store(self, Py_ssize_t row, const double* v, double size) noexcept nogil:
        """`size` is roughly that of v, which keeps it within the range of float32."""
        cdef float* narrow = <float*>self.history.data + row * self.n
        cdef double factor = 1 / size
        cdef Py_ssize_t i
        if self.history.single:
            self.unit[row] = size
            for i in range(self.n):
                narrow[i] = <float>(factor * v[i])
        else:
            self.unit[row] = 1
            copy(self.n, v, <double*>self.history.data + row * self.n)

    cdef int multiply(self, bint transposed, const double* v, double* out) except -1 nogil:
        """out = history v, or history' v"""
        if self.history.rows * self.n >= 4 * TASK_VALUES:
            with gil:
                return self.multiply_in_threads(transposed, v, out)
        (simd.rmatvec if transposed else simd.matvec)(&self.history, v, out)
        return 0

    cdef int multiply_in_threads(self, bint transposed, const double* v, double* out) except -1:
        """One core cannot draw all that memory can deliver."""
        cdef Py_ssize_t rows = self.history.rows

        def task(band):
            cdef Py_ssize_t start = band[0], stop = band[1]
            cdef Matrix part = submatrix(&self.history, 0, rows, start, stop - start)
            products = np.empty(rows)
            cdef double* partial = address(products)
            with nogil:
                if transposed:
                    simd.rmatvec(&part, v, out + start)
                else:
                    simd.matvec(&part, v + start, partial)
            return products

        parts = parallel_map(task, row_blocks(self.n, TASK_VALUES // rows))
        if not transposed:
            total = np.sum(parts, axis=0)
            copy(rows, address(total), out)
        return 0

    cdef int multiply_rows(self, const double* v, double* out) except -1 nogil:
        cdef Py_ssize_t row
        self.multiply(False, v, out)
        for row in range(self.history.rows):
            out[row] *= self.unit[row]
        return 0

    cdef int learn(self, const double* s, const double* y) except -1 nogil:
        cdef double sy = simd.dot(self.n, s, y), yy = simd.dot(self.n, y, y)
        if not 0 < sy / yy < INFINITY:
            return 0
        self.scale = sy / yy
        self.newest = (self.newest + 1) % self.capacity
        self.reported = self.count = min(self.count + 1, self.capacity)
        self.history.rows = 2 * self.count
        self.store(2 * self.newest, s, sy / sqrt(yy))
        self.store(2 * self.newest + 1, y, sqrt(yy))
        cdef double* products = self.products_of(self.newest)
        # Without bounds y is the change in the gradient, so the next pass yields its products.
        self.incomplete = not self.problem.lower
        if not self.incomplete:
            self.multiply_rows(y, products)
        products[2 * self.newest], products[2 * self.newest + 1] = sy, yy
        return 0

    cdef void forget(self) noexcept nogil:
        self.scale, self.count, self.newest = 0, 0, -1

    cdef int propose(self, const Point* point, const double* gradient, double* out) except -1 nogil:
        cdef Py_ssize_t row
        if not self.count:
            return False
        self.multiply_rows(gradient, self.factors)
        for row in range(self.history.rows):
            if self.incomplete and row // 2 != self.newest:
                self.products_of(self.newest)[row] = self.factors[row] - self.with_gradient[row]
            self.with_gradient[row] = self.factors[row]
        self.incomplete = False
        self.two_loops()
        self.multiply(True, self.factors, out)
        simd.axpy(self.n, -self.scale, gradient, out)
        return True

    cdef void two_loops(self) noexcept nogil:
        """Set `factors` so that -Hg is their combination of the rows, minus scale g."""
        cdef double* of_s = self.factors
        cdef double* of_y = self.factors + 1
        cdef double product
        cdef Py_ssize_t age, other, i, j
        # Newest to oldest: a_i = s_i'q / s_i'y_i and q -= a_i y_i. of_y holds a.
        for age in range(self.count):
            i = self.slot(age)
            product = self.with_gradient[2 * i]
            for other in range(age):
                j = self.slot(other)
                product -= of_y[2 * j] * self.products_of(j)[2 * i]
            of_y[2 * i] = product / self.products_of(i)[2 * i]
        # Oldest to newest, from r = scale q: r += (a_i - y_i'r / s_i'y_i) s_i.
        for age in range(self.count - 1, -1, -1):
            i = self.slot(age)
            product = self.with_gradient[2 * i + 1]
            for other in range(age):
                j = self.slot(other)
                product -= of_y[2 * j] * self.products_of(j)[2 * i + 1]
            for other in range(age, self.count):
                j = self.slot(other)
                product -= of_y[2 * j] * self.products_of(i)[2 * j + 1]
            product *= self.scale
            for other in range(age + 1, self.count):
                j = self.slot(other)
                product += of_s[2 * j] * self.products_of(i)[2 * j]
            of_s[2 * i] = of_y[2 * i] - product / self.products_of(i)[2 * i]
        for i in range(self.count):
            of_s[2 * i] *= -self.unit[2 * i]
            of_y[2 * i] *= self.scale * self.unit[2 * i + 1]

    def report(self):
        # After `forget`, the last pairs are still in place, though their order is lost.
        pairs = np.empty((2, self.reported, self.n))
        cdef double* out = address(pairs)
        cdef double factor
        cdef Py_ssize_t i, k, row, at
        for k in range(2 * self.reported):
            at = k % self.reported
            row = 2 * (self.slot(self.count - 1 - at) if self.count else at) + k // self.reported
            factor = self.unit[row] / (self.problem.weight if row % 2 else 1)
            for i in range(self.n):
                out[k * self.n + i] = factor * (
                    (<const float*>self.history.data)[row * self.n + i] if self.history.single
                    else (<const double*>self.history.data)[row * self.n + i]
                )
        return {"hess_inv": LimitedMemoryInverse(pairs[0], pairs[1])}
