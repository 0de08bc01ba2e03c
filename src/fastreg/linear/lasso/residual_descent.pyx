"""Coordinate descent that updates the residual, for working sets not worth a Gram matrix."""

from libc.math cimport fabs, pow
from libc.string cimport memcpy

from fastreg._core.vector cimport simd
from fastreg.linear.lasso.anderson cimport DEPTH, extrapolate
from fastreg.linear.lasso.penalty cimport coordinate_minimum, penalty_value, slope

import numpy as np

# A feature with no penalty is judged as if it had one of this many roundings.
cdef double UNPENALISED = 1e6


cdef class ResidualDescent:
    def __init__(self, ColumnWorkingSet members):
        self.members = members
        self.iterates = np.empty((DEPTH + 1) * members.n_features)
        self.guess = np.empty(members.n_features)
        self.guess_state = np.empty(members.state.shape[0])

    cdef bint cycle(
        self, const Penalty* penalty, double accuracy, Py_ssize_t sweeps
    ) except -1 nogil:
        """Sweep, and return whether no slope exceeds `accuracy` times its penalty.

        After DEPTH + 1 sweeps comes the extrapolation, and then at least one more sweep must
        restore the exact zeros that it blurs.
        """
        cdef Py_ssize_t done, size = self.members.size
        cdef double second = 0
        for done in range(sweeps):
            if done == DEPTH + 1:
                self.accelerate(penalty)
            self.sweep(penalty)
            if self.worst <= accuracy:
                return True
            if done <= DEPTH:
                memcpy(&self.iterates[done * size], &self.members.w[0], size * sizeof(double))
            if done == 1:  # the first sweep mostly reflects the newcomers
                second = self.worst
        self.rate = pow(self.worst / second, 1.0 / max(sweeps - 2, 1))
        return False

    cdef int sweep(self, const Penalty* penalty) except -1 nogil:
        """Minimise over each member in turn."""
        cdef double* w = &self.members.w[0]
        cdef double* state = &self.members.state[0]
        cdef Py_ssize_t s, j
        cdef double correlation, best, noise, excess
        self.worst = 0
        for s in range(self.members.size):
            j, correlation = self.members.feature[s], self.members.dot(s, state)
            noise = self.members.rounding * self.members.norm[j]
            excess = fabs(slope(penalty, j, w[s], correlation)) - noise
            self.worst = max(self.worst, excess / (
                penalty.l1 * penalty.l1_factor[j]
                + penalty.l2 * penalty.l2_factor[j] * fabs(w[s]) + UNPENALISED * noise
            ))
            best = coordinate_minimum(penalty, j, w[s], correlation, self.members.square[j])
            if best != w[s]:
                self.members.subtract(s, best - w[s], state)
                w[s] = best
        return self.members.spend(self.members.sweep_cost())

    cdef int accelerate(self, const Penalty* penalty) except -1 nogil:
        """Jump to the extrapolated limit of the last sweeps, if that lowers the objective."""
        cdef Py_ssize_t s, size = self.members.size
        cdef size_t state_bytes = self.guess_state.shape[0] * sizeof(double)
        cdef double* w = &self.members.w[0]
        cdef double* state = &self.members.state[0]
        cdef double* guess = &self.guess[0]
        cdef double* guess_state = &self.guess_state[0]
        if not extrapolate(&self.iterates[0], size, guess):
            return 0
        memcpy(guess_state, state, state_bytes)
        for s in range(size):
            if w[s] == 0 or (penalty.positive and guess[s] < 0):
                guess[s] = 0
            if guess[s] != w[s]:
                self.members.subtract(s, guess[s] - w[s], guess_state)
        if self.objective(penalty, guess, guess_state) < self.objective(penalty, w, state):
            memcpy(w, guess, size * sizeof(double))
            memcpy(state, guess_state, state_bytes)
        return self.members.spend(self.members.sweep_cost() / 2)

    cdef double objective(
        self, const Penalty* penalty, const double* w, const double* state
    ) noexcept nogil:
        cdef Py_ssize_t s
        cdef double* residual = &self.members.residual[0]
        self.members.read_residual(state, residual)
        cdef double value = 0.5 * simd.dot(self.members.n_samples, residual, residual)
        for s in range(self.members.size):
            value += penalty_value(penalty, self.members.feature[s], w[s])
        return value
