"""Block coordinate descent for the multi-task elastic net, whose L1 term sums the rows' norms."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._core.vector cimport simd
from fastreg.linear.lasso.anderson cimport DEPTH, extrapolate
from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.working_set cimport MAX_GRAM_SIZE

import numpy as np


cdef class BlockDescent:
    """Minimises over a growing working set. `targets`, `xy` and W have a row for each target.

    A target's state is the members' correlations while a Gram matrix pays, else its residual.
    """

    cdef ColumnWorkingSet members
    cdef const double[:, ::1] targets, xy
    cdef double[:, ::1] states
    cdef double[::1] z
    cdef double l1, l2
    cdef Py_ssize_t n_targets
    cdef bint use_gram

    def __init__(self, ColumnWorkingSet members, targets, xy):
        self.members, self.targets, self.xy, self.n_targets = members, targets, xy, len(targets)
        self.z, self.use_gram = np.empty(self.n_targets), True

    def admit(self, const Py_ssize_t[::1] features, Py_ssize_t limit):
        """Take in the first `limit` of these that are not members yet."""
        cdef Py_ssize_t k, first = self.members.size
        for k in range(features.shape[0]):
            if self.members.slot[features[k]] < 0 and self.members.size < first + limit:
                self.members.admit(features[k])
        self.members.load(first)
        cdef double size = self.members.size
        self.use_gram &= size <= MAX_GRAM_SIZE and size * size <= self.members.sweep_cost()
        if self.use_gram:
            self.members.complete_gram()
        length = self.members.size if self.use_gram else self.members.state.shape[0]
        self.states = np.empty((self.n_targets, length))

    def run(self, W, double l1, double l2, double accuracy, Py_ssize_t max_cycles):
        """Improve W in place, until no sweep meets a slope above `accuracy`."""
        features = np.asarray(self.members.feature)[:self.members.size]
        cdef double[:, ::1] block = W.T[features].copy()
        cdef Py_ssize_t k, size = block.size
        cdef double[:, ::1] iterates = np.empty((DEPTH + 2, size))
        cdef double* w = &block[0, 0]
        cdef double* guess = &iterates[DEPTH + 1, 0]
        cdef double value
        self.l1, self.l2 = l1, l2
        with nogil:
            self.restart(w)
            for k in range(max_cycles * (DEPTH + 1)):
                if k and k % (DEPTH + 1) == 0 and extrapolate(&iterates[0, 0], size, guess):
                    value = self.objective(w)
                    self.restart(guess)
                    if self.objective(guess) < value:
                        memcpy(w, guess, size * sizeof(double))
                    else:
                        self.restart(w)
                if self.sweep(w) <= accuracy:
                    break
                memcpy(&iterates[k % (DEPTH + 1), 0], w, size * sizeof(double))
        W.T[features] = block

    cdef inline void subtract(self, Py_ssize_t s, Py_ssize_t t, double amount) noexcept nogil:
        if amount != 0 and self.use_gram:
            simd.axpy(self.members.size, -amount, &self.members.gram[s, 0], &self.states[t, 0])
        elif amount != 0:
            self.members.subtract(s, amount, &self.states[t, 0])

    cdef void restart(self, const double* w) noexcept nogil:
        cdef Py_ssize_t s, t
        for t in range(self.n_targets):
            if self.use_gram:
                for s in range(self.members.size):
                    self.states[t, s] = self.xy[t, self.members.feature[s]]
            else:
                self.members.reset(&self.targets[t, 0], &self.states[t, 0])
        for s in range(self.members.size):
            for t in range(self.n_targets):
                self.subtract(s, t, w[s * self.n_targets + t])

    cdef double objective(self, const double* w) noexcept nogil:
        """Up to a constant."""
        cdef Py_ssize_t s, t, count = self.n_targets
        cdef double* residual = &self.members.residual[0]
        cdef double value = 0, square
        for t in range(count):
            if self.use_gram:
                for s in range(self.members.size):
                    value -= 0.5 * w[s * count + t] * (
                        self.xy[t, self.members.feature[s]] + self.states[t, s]
                    )
            else:
                self.members.read_residual(&self.states[t, 0], residual)
                value += 0.5 * simd.dot(self.members.n_samples, residual, residual)
        for s in range(self.members.size):
            square = simd.dot(count, w + s * count, w + s * count)
            value += self.l1 * sqrt(square) + 0.5 * self.l2 * square
        return value

    cdef double sweep(self, double* w) except -1 nogil:
        """Returns the largest move times its curvature, which is about the slope it removed."""
        cdef Py_ssize_t s, t
        cdef double* z = &self.z[0]
        cdef double square, length, shrink, change, moved, worst = 0
        for s in range(self.members.size):
            square, length, moved = self.members.square[self.members.feature[s]], 0, 0
            for t in range(self.n_targets):
                z[t] = square * w[t] + (
                    self.states[t, s] if self.use_gram else self.members.dot(s, &self.states[t, 0])
                )
                length += z[t] * z[t]
            length = sqrt(length)
            shrink = (1 - self.l1 / length) / (square + self.l2) if length > self.l1 else 0
            for t in range(self.n_targets):
                change, w[t] = shrink * z[t] - w[t], shrink * z[t]
                self.subtract(s, t, change)
                moved += change * change
            worst = max(worst, sqrt(moved) * (square + self.l2))
            w += self.n_targets
        self.members.spend(self.n_targets * self.members.sweep_cost())
        return worst
