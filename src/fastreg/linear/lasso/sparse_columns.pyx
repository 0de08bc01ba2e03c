"""The working set of a sparse design, whose members are read where they lie.

With stored values x and implicit center m, the residual is sqrt(weights) * (u + m'w) for
u = y - x w. The state is u, then its weighted sum, then m'w.
"""

from libc.string cimport memcpy, memset

from fastreg._core.vector cimport simd
from fastreg.linear.design.sparse cimport Compressed, SparseDesign, add_line, line_dot
from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.penalty cimport Penalty, pull

import numpy as np

# An indexed multiply-add takes as long as this many vectorised ones.
cdef double INDEXED_COST = 6


cdef class SparseWorkingSet(ColumnWorkingSet):
    cdef SparseDesign design
    cdef Compressed X
    cdef const double[::1] weights, shift, column_sum
    cdef double total_weight
    cdef double[::1] weighted_residual
    # The entries of the members in the Gram matrix, by row.
    cdef Py_ssize_t[::1] row_start, row_stop
    cdef int[::1] row_slots
    cdef double[::1] row_values

    def __init__(self, SparseDesign design, y, xy, square, yy, centred_sums):
        ColumnWorkingSet.__init__(self, design, y, xy, square, yy)
        design.prepare_columns()
        self.design, self.X, self.shift = design, design.columns, design.implicit_center
        self.weights = weights = np.ones(len(y)) if design.weights is None else design.weights
        self.total_weight = weights.sum()
        self.column_sum = centred_sums + self.total_weight * design.implicit_center
        self.weighted_residual = np.empty(len(y))

    cdef bint can_evict(self) noexcept nogil:
        return self.gram_size == 0

    def _allocate_rows(self):
        starts = self.design.storage.row_starts()
        self.row_start, self.row_stop = starts, starts.copy()
        self.row_slots = np.empty(starts[self.n_samples], np.intc)
        self.row_values = np.empty(starts[self.n_samples])

    cdef int fill_gram(self, Py_ssize_t first) except -1 nogil:
        """A new column meets, in each of its rows, only the members that came before it."""
        cdef Py_ssize_t s, t, i, j, k, at, stop, pairs
        cdef double value, centred_sum
        cdef double* row
        if first == 0:
            with gil:
                self._allocate_rows()
        for s in range(first, self.size):
            j, row, pairs = self.feature[s], &self.gram[s, 0], 0
            memset(row, 0, s * sizeof(double))
            for k in range(self.X.starts[j], self.X.starts[j + 1]):
                i = self.X.positions[k]
                value, stop = self.X.values[k] * self.weights[i], self.row_stop[i]
                if value == 0:
                    continue
                for at in range(self.row_start[i], stop):
                    row[self.row_slots[at]] += value * self.row_values[at]
                self.row_slots[stop], self.row_values[stop] = s, self.X.values[k]
                self.row_stop[i] = stop + 1
                pairs += stop - self.row_start[i]
            centred_sum = self.column_sum[j] - self.total_weight * self.shift[j]
            for t in range(s):
                k = self.feature[t]
                row[t] -= self.shift[j] * self.column_sum[k] + self.shift[k] * centred_sum
            row[s] = self.square[j]
            self.spend(INDEXED_COST * (pairs + s))
        return 0

    cdef void reset(self, const double* y, double* state) noexcept nogil:
        cdef Py_ssize_t n = self.n_samples
        memcpy(state, y, n * sizeof(double))
        state[n], state[n + 1] = simd.dot(n, &self.weights[0], y), 0

    cdef double dot(self, Py_ssize_t s, const double* state) noexcept nogil:
        cdef Py_ssize_t k, i, j = self.feature[s]
        cdef double total = state[self.n_samples], offset = state[self.n_samples + 1], stored = 0
        if self.row_scale:
            for k in range(self.X.starts[j], self.X.starts[j + 1]):
                i = self.X.positions[k]
                stored += self.X.values[k] * self.weights[i] * state[i]
        else:
            stored = line_dot(&self.X, j, state)
        return (
            stored + offset * self.column_sum[j]
            - self.shift[j] * (total + offset * self.total_weight)
        )

    cdef void subtract(self, Py_ssize_t s, double amount, double* state) noexcept nogil:
        cdef Py_ssize_t j = self.feature[s]
        add_line(&self.X, j, -amount, state)
        state[self.n_samples] -= amount * self.column_sum[j]
        state[self.n_samples + 1] += amount * self.shift[j]

    cdef void read_residual(self, const double* state, double* residual) noexcept nogil:
        cdef Py_ssize_t i
        cdef double offset = state[self.n_samples + 1]
        for i in range(self.n_samples):
            residual[i] = (state[i] + offset) * (self.row_scale[i] if self.row_scale else 1)

    cdef double stored_entries(self) noexcept nogil:
        cdef Py_ssize_t s, count = 0
        for s in range(self.size):
            count += self.X.starts[self.feature[s] + 1] - self.X.starts[self.feature[s]]
        return count

    cdef double sweep_cost(self) noexcept nogil:
        return 2 * INDEXED_COST * (self.stored_entries() + 4 * self.size)

    cdef double gram_cost(self) noexcept nogil:
        cdef double entries = self.stored_entries()
        return INDEXED_COST * entries * (8 + entries / self.n_samples / 2)

    cdef int tighten(self, Py_ssize_t count, const Penalty* penalty) except -1 nogil:
        cdef Py_ssize_t i, k, j
        cdef double* v = &self.weighted_residual[0]
        cdef double total = 0
        for i in range(self.n_samples):
            v[i] = self.residual[i] * (self.row_scale[i] if self.row_scale else 1)
            total += v[i]
        for k in range(count):
            j = self.stale[k]
            self.bound[j] = pull(
                line_dot(&self.X, j, v) - self.shift[j] * total, penalty.positive
            )
        return self.spend(<double>self.X.starts[self.n_features] * count / self.n_features)
