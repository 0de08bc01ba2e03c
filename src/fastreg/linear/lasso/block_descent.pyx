"""Block coordinate descent for the multi-task elastic net, whose L1 term sums the rows' norms."""

from libc.math cimport sqrt
from libc.string cimport memcpy

from fastreg._core.vector cimport simd
from fastreg.linear.lasso.anderson cimport DEPTH, extrapolate
from fastreg.linear.lasso.columns cimport ColumnWorkingSet

import numpy as np


cdef class BlockDescent:
    """Minimises over the members. `targets` and W have a row per target and per slot."""

    cdef ColumnWorkingSet members
    cdef const double[:, ::1] targets
    cdef double[:, ::1] states
    cdef double[::1] z
    cdef double l1, l2
    cdef Py_ssize_t n_targets

    def __init__(self, ColumnWorkingSet members, targets, double l1, double l2):
        self.members, self.targets, self.l1, self.l2 = members, targets, l1, l2
        self.n_targets = len(targets)
        self.states = np.empty((self.n_targets, members.state.shape[0]))
        self.z = np.empty(self.n_targets)

    def run(self, double[:, ::1] W, double least_gain, Py_ssize_t max_cycles):
        """Improve W in place until a cycle of sweeps gains no more than `least_gain`."""
        assert W.shape[0] == self.members.size and W.shape[1] == self.n_targets
        cdef Py_ssize_t k, size = W.shape[0] * W.shape[1]
        cdef double[:, ::1] iterates = np.empty((DEPTH + 2, size))
        cdef double* w = &W[0, 0]
        cdef double* guess = &iterates[DEPTH + 1, 0]
        cdef double before, after
        with nogil:
            self.restart(w)
            for _ in range(max_cycles):
                before = self.objective(w)
                for k in range(DEPTH + 1):
                    self.sweep(w)
                    memcpy(&iterates[k, 0], w, size * sizeof(double))
                after = self.objective(w)
                if before - after <= least_gain:
                    break
                if extrapolate(&iterates[0, 0], size, guess):
                    self.restart(guess)
                    if self.objective(guess) < after:
                        memcpy(w, guess, size * sizeof(double))
                        self.sweep(w)  # restores the exact zeros
                    else:
                        self.restart(w)

    cdef void restart(self, const double* w) noexcept nogil:
        cdef Py_ssize_t s, t
        for t in range(self.n_targets):
            self.members.reset(&self.targets[t, 0], &self.states[t, 0])
            for s in range(self.members.size):
                if w[s * self.n_targets + t] != 0:
                    self.members.subtract(s, w[s * self.n_targets + t], &self.states[t, 0])

    cdef double objective(self, const double* w) noexcept nogil:
        cdef Py_ssize_t s, t, count = self.n_targets
        cdef double* residual = &self.members.residual[0]
        cdef double value = 0, square
        for t in range(count):
            self.members.read_residual(&self.states[t, 0], residual)
            value += 0.5 * simd.dot(self.members.n_samples, residual, residual)
        for s in range(self.members.size):
            square = simd.dot(count, w + s * count, w + s * count)
            value += self.l1 * sqrt(square) + 0.5 * self.l2 * square
        return value

    cdef int sweep(self, double* w) except -1 nogil:
        cdef Py_ssize_t s, t
        cdef double* z = &self.z[0]
        cdef double square, length, shrink
        for s in range(self.members.size):
            square = self.members.square[self.members.feature[s]]
            for t in range(self.n_targets):
                z[t] = self.members.dot(s, &self.states[t, 0]) + square * w[t]
            length = sqrt(simd.dot(self.n_targets, z, z))
            shrink = (1 - self.l1 / length) / (square + self.l2) if length > self.l1 else 0
            for t in range(self.n_targets):
                if shrink * z[t] != w[t]:
                    self.members.subtract(s, shrink * z[t] - w[t], &self.states[t, 0])
                    w[t] = shrink * z[t]
            w += self.n_targets
        return self.members.spend(self.n_targets * self.members.sweep_cost())
