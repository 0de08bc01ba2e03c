"""A working set that reads the columns of a design.

A "state" is the storage's own form of a residual, n_samples + 2 numbers, which can be updated
by one column and multiplied with one column at the cost of that column's entries.
"""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._core.buffers cimport aligned, values
from fastreg._core.vector cimport simd
from fastreg.linear.design.base cimport Design
from fastreg.linear.lasso.penalty cimport pull
from fastreg.linear.lasso.working_set cimport near_share

import numpy as np


cdef double[:, ::1] aligned_rows(Py_ssize_t count, Py_ssize_t length):
    """Rows of at least this length, each of which starts a cache line."""
    length = (length + 7) // 8 * 8
    memory = np.empty(count * length + 8)
    cdef Py_ssize_t first = aligned(memory) - values(memory)
    return memory[first:first + count * length].reshape(count, length)


cdef class ColumnWorkingSet(WorkingSet):
    """`y` is centred, but not yet scaled by the roots of the weights."""

    def __init__(self, Design design, y, xy, square, yy):
        WorkingSet.__init__(self, xy, square, yy)
        self.n_samples, self.y, self.row_scale = design.n_samples, y, design.row_scale
        cdef double[:, ::1] vectors = aligned_rows(3, self.n_samples + 2)
        self.state = vectors[0, :self.n_samples + 2]
        self.residual, self.previous_residual = vectors[1], vectors[2]
        self.stale = np.empty(self.n_features, np.intp)

    cdef int update_state(self) except -1 nogil:
        cdef Py_ssize_t s
        self.reset(&self.y[0], &self.state[0])
        for s in range(self.size):
            if self.w[s] != 0:
                self.subtract(s, self.w[s], &self.state[0])
        return self.spend(self.sweep_cost() / 2)

    cdef int correlate_with_state(self) except -1 nogil:
        cdef Py_ssize_t s
        for s in range(self.size):
            self.correlation[s] = self.dot(s, &self.state[0])
        return self.spend(self.sweep_cost() / 2)

    cdef int bound_outsiders(self, const Penalty* penalty) except -1 nogil:
        """Carry the bounds forward, and recompute only those that come near their penalty.

        For any g >= 0, pull(a'r) <= g pull(a'old) + |a| |r - g old|.
        """
        cdef Py_ssize_t j, count = 0, n = self.n_samples
        cdef double* r = &self.residual[0]
        cdef double* old = &self.previous_residual[0]
        cdef double shrink = 0, distance, level = near_share() * penalty.l1
        if self.size == self.n_features:
            self.bounded = False
            return 0
        if self.gram_size or not self.size:  # otherwise the descent keeps the state current
            self.update_state()
        self.read_residual(&self.state[0], r)
        if self.support_size() == 0:
            for j in range(self.n_features):
                self.bound[j] = pull(self.xy[j], penalty.positive) if self.square[j] > 0 else 0
        else:
            if self.bounded and simd.dot(n, r, old) > 0:
                shrink = simd.dot(n, r, old) / simd.dot(n, old, old)
                simd.axpy(n, -1 / shrink, r, old)
                distance = shrink * sqrt(simd.dot(n, old, old))
            else:
                distance = sqrt(simd.dot(n, r, r))
            for j in range(self.n_features):
                self.bound[j] = (shrink * self.bound[j] if shrink else 0) + distance * self.norm[j]
                self.stale[count] = j
                count += (self.slot[j] < 0) & (self.bound[j] > level * penalty.l1_factor[j])
            if count:
                self.tighten(count, penalty)
        memcpy(old, r, n * sizeof(double))
        self.bounded = True
        return self.spend(self.n_features)

    cdef void reset(self, const double* y, double* state) noexcept nogil:
        """Set the state to the residual at w = 0."""

    cdef double dot(self, Py_ssize_t s, const double* state) noexcept nogil:
        """The correlation of the column in slot s."""
        return 0

    cdef void subtract(self, Py_ssize_t s, double amount, double* state) noexcept nogil:
        """Take `amount` times the column in slot s from the residual."""

    cdef void read_residual(self, const double* state, double* residual) noexcept nogil:
        """Write out y - A w, with its rows scaled as those of A are."""

    cdef double sweep_cost(self) noexcept nogil:
        """The work of one `dot` and one `subtract` for each member."""
        return 0

    cdef double gram_cost(self) noexcept nogil:
        """The work of the members' Gram matrix, in the same unit."""
        return 0

    cdef int tighten(self, Py_ssize_t count, const Penalty* penalty) except -1 nogil:
        """Recompute from `residual` the bounds of the first `count` features in `stale`."""
        raise NotImplementedError
