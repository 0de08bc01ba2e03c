"""Lawson and Hanson's method for min |y - A w| with w >= 0, on a QR factorisation of the support.

SciPy's `nnls` is not used: on columns that tie, as those of 0/1 data do, it can stop short of the
optimum without saying so.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._core.buffers cimport values
from fastreg._core.interrupts cimport account
from fastreg._core.matrix cimport Matrix, row_major
from fastreg._core.symmetric cimport delete_column, divide
from fastreg._core.vector cimport simd

from numpy import empty, intp, zeros

cdef enum:
    ROUNDS_PER_COLUMN = 30
    TRIES_PER_ROUND = 8


@cython.final
cdef class ActiveSet:
    cdef Matrix A  # a row for each column
    cdef Py_ssize_t m, size, capacity, work
    cdef double y_norm
    cdef Py_ssize_t[::1] support
    cdef object memory
    cdef double* w
    cdef double* pulls
    cdef double* residual
    cdef double* image
    cdef double* step
    cdef double* parts
    cdef double* R
    cdef double* Q  # [capacity][m + 1]: an orthonormal vector, and then its product with y

    def __init__(self, columns, y, w):
        cdef Py_ssize_t p = len(columns), m = len(y), most = min(m, p)
        assert columns.shape == (p, m) and len(w) == p
        self.A, self.m, self.capacity = row_major(values(columns), p, m, m), m, most
        self.support, self.w = empty(most, intp), values(w)
        self.memory = empty(p + 2 * m + most * (most + m + 3))
        self.pulls = values(self.memory)
        self.residual, self.image = self.pulls + p, self.pulls + p + m
        self.step, self.parts = self.image + m, self.image + m + most
        self.R = self.parts + most
        self.Q = self.R + most * most
        memcpy(self.residual, values(y), m * sizeof(double))
        self.y_norm = sqrt(simd.dot(m, self.residual, self.residual))

    cdef double project_out(self, double* v, double* totals, Py_ssize_t gap) noexcept nogil:
        """Move the parts of v along the support's span to `totals`, and return what is left."""
        cdef Matrix Q = row_major(self.Q, self.size, self.m, self.m + 1)
        cdef Py_ssize_t a
        simd.matvec(&Q, v, self.parts)
        simd.rmatvec(&Q, self.parts, self.image)
        simd.axpy(self.m, -1, self.image, v)
        for a in range(self.size):
            totals[a * gap] += self.parts[a]
        return sqrt(simd.dot(self.m, v, v))

    cdef bint advance(self) except -1 nogil:
        """Let in a few of the columns that pull hardest. False if none can lower the residual."""
        cdef double left = self.project_out(self.residual, self.Q + self.m, self.m + 1), pull
        cdef double noise = (16 + 4 * sqrt(<double>self.m)) * DBL_EPSILON * left
        cdef Py_ssize_t i, j, tries = 0
        if left <= 4 * DBL_EPSILON * self.y_norm:
            return False
        simd.matvec(&self.A, self.residual, self.pulls)
        account(&self.work, self.A.rows * self.m)
        while tries < TRIES_PER_ROUND and self.size < self.capacity:
            j, pull = -1, noise
            for i in range(self.A.rows):
                if self.pulls[i] > pull and self.w[i] == 0:
                    j, pull = i, self.pulls[i]
            if j < 0:
                break
            self.pulls[j] = 0
            if tries:  # the residual has moved on
                tries += 1
                if simd.dot(self.m, self.column(j), self.residual) < 0.5 * pull:
                    continue
            if self.enter(j):
                tries = max(tries, 1)
                self.settle()
        return tries > 0

    cdef inline const double* column(self, Py_ssize_t j) noexcept nogil:
        return <const double*>self.A.data + j * self.m

    cdef bint enter(self, Py_ssize_t j) except -1 nogil:
        """Add column j to the factors, unless it depends on the support or gains only rounding."""
        cdef Py_ssize_t a, k = self.size, m = self.m
        cdef double* q = self.Q + k * (m + 1)
        account(&self.work, 4 * (k + 1) * m + self.A.rows)
        memcpy(q, self.column(j), m * sizeof(double))
        for a in range(k):
            self.R[a * self.capacity + k] = 0
        cdef double length = self.project_out(q, self.R + k, self.capacity)
        if length < 0.7:  # twice is enough to make it orthogonal (Parlett, 1980)
            length = self.project_out(q, self.R + k, self.capacity)
        if length <= 100 * DBL_EPSILON:
            return False
        for a in range(m):
            q[a] *= 1 / length
        q[m] = simd.dot(m, q, self.residual)
        if q[m] <= 4 * DBL_EPSILON * self.y_norm:
            return False
        simd.axpy(m, -q[m], q, self.residual)
        self.R[k * self.capacity + k], self.support[k] = length, j
        self.size += 1
        return True

    cdef int settle(self) except -1 nogil:
        """Go to the support's own minimum, dropping each coefficient that reaches zero."""
        cdef Py_ssize_t a, blocking
        cdef double share, now
        while True:
            account(&self.work, self.size * (self.size + self.m))
            for a in range(self.size):
                self.step[a] = self.Q[a * (self.m + 1) + self.m]
            divide(self.R, self.capacity, self.size, False, self.step, 1)
            share, blocking = 2, -1
            for a in range(self.size):
                now = self.w[self.support[a]]
                if self.step[a] <= 0 and (now / (now - self.step[a]) if now else 0) < share:
                    share, blocking = now / (now - self.step[a]) if now else 0, a
            share = min(share, 1)
            for a in range(self.size):
                now = self.w[self.support[a]]
                self.w[self.support[a]] = max((1 - share) * now + share * self.step[a], 0)
            if blocking < 0:
                return 0
            self.leave(blocking)

    cdef void leave(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t a
        self.w[self.support[position]] = 0
        delete_column(self.R, self.capacity, self.size, position, self.Q, self.m + 1)
        self.size -= 1
        for a in range(position, self.size):
            self.support[a] = self.support[a + 1]
        cdef const double* freed = self.Q + self.size * (self.m + 1)
        simd.axpy(self.m, freed[self.m], freed, self.residual)


def nonnegative_least_squares(columns, y):
    """The columns of A are the rows of `columns`, each of length one or zero."""
    result = zeros(len(columns))
    cdef ActiveSet active = ActiveSet(columns, y, result)
    cdef Py_ssize_t rounds_left = ROUNDS_PER_COLUMN * len(columns)
    with nogil:
        while rounds_left and active.advance():
            rounds_left -= 1
    if not rounds_left:
        raise RuntimeError("Non-negative least squares did not converge: its active set cycles.")
    return result
