# build: simd
"""The work on each row in Mehrotra's predictor-corrector method.

Each multiplier a lies between a lower and an upper bound, which are sides 0 and 1. A side has a
slack, and a price that is the part of the residual with its sign. Newton's method on
slack * price = mu, with price[1] - price[0] = residual, gives

    da = weight (response - A db)        dprice = aim - dslack price / slack

so each step is a weighted least squares fit of `response`.
"""

cimport cython

from fastreg._core.vector cimport simd

import numpy as np

# The share of the way to the nearest bound that a step may go.
cdef double BOLDNESS = 0.9995


cdef inline void multiply(
    Py_ssize_t n, const double* x, const double* y, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = x[i] * y[i]


@cython.final
cdef class Iterate:
    """Slacks and prices, each of shape (2, rows), which the steps update in place."""

    cdef Py_ssize_t n
    cdef readonly object weights, responses
    cdef object arrays
    cdef double *slack
    cdef double *price
    cdef double *inverse_slack
    cdef double *slack_step
    cdef double *price_step
    cdef double *work
    cdef double *weight
    cdef double *response
    cdef double primal_length, dual_length

    def __init__(self, double[:, ::1] slacks, double[:, ::1] prices):
        self.n = slacks.shape[1]
        scratch = np.empty((10, self.n))
        cdef double[:, ::1] rows = scratch
        self.arrays, self.weights, self.responses = (slacks, prices), scratch[8], scratch[9]
        self.slack, self.price = &slacks[0, 0], &prices[0, 0]
        self.inverse_slack, self.slack_step = &rows[0, 0], &rows[2, 0]
        self.price_step, self.work = &rows[4, 0], &rows[6, 0]
        self.weight, self.response = &rows[8, 0], &rows[9, 0]

    def gap(self):
        return simd.dot(2 * self.n, self.slack, self.price)

    def begin(self, const double[::1] residuals):
        """Set the weights and responses of the predictor, which aims at mu = 0."""
        cdef Py_ssize_t i, n = self.n
        with nogil:
            for i in range(2 * n):
                self.inverse_slack[i] = 1 / self.slack[i]
            multiply(2 * n, self.price, self.inverse_slack, self.work)
            for i in range(n):
                self.weight[i] = 1 / (self.work[i] + self.work[n + i])
            for i in range(n):
                self.response[i] = residuals[i]
            for i in range(2 * n):
                self.price_step[i] = -self.price[i]

    def predict(self, const double[::1] fitted):
        """Given A db of the predictor, set the responses of the corrector."""
        cdef Py_ssize_t i, n = self.n
        cdef double gap, predicted, mu
        with nogil:
            self.find_step(&fitted[0])
            gap = simd.dot(2 * n, self.slack, self.price)
            predicted = (
                gap
                + self.primal_length * simd.dot(2 * n, self.slack_step, self.price)
                + self.dual_length * simd.dot(2 * n, self.slack, self.price_step)
                + self.primal_length * self.dual_length
                * simd.dot(2 * n, self.slack_step, self.price_step)
            )
            mu = (predicted / gap) ** 3 * gap / (2 * n)
            multiply(2 * n, self.slack_step, self.price_step, self.work)
            for i in range(2 * n):
                self.work[i] = (mu - self.work[i]) * self.inverse_slack[i]
            for i in range(n):
                self.response[i] += self.work[i] - self.work[n + i]
            for i in range(2 * n):
                self.price_step[i] = self.work[i] - self.price[i]

    def correct(self, const double[::1] fitted):
        """Given A db of the corrector, take the step. Returns the share of db to take."""
        with nogil:
            self.find_step(&fitted[0])
            simd.axpy(2 * self.n, self.primal_length, self.slack_step, self.slack)
            simd.axpy(2 * self.n, self.dual_length, self.price_step, self.price)
        return self.dual_length

    cdef void find_step(self, const double* fitted) noexcept nogil:
        """Complete the steps, with the aims in `price_step`, and find how far they may go."""
        cdef Py_ssize_t i, n = self.n
        for i in range(n):
            self.slack_step[i] = self.weight[i] * (self.response[i] - fitted[i])
        for i in range(n):
            self.slack_step[n + i] = -self.slack_step[i]
        multiply(2 * n, self.slack_step, self.inverse_slack, self.work)
        for i in range(2 * n):
            self.price_step[i] -= self.work[i] * self.price[i]
        self.primal_length = self.longest_step()
        for i in range(2 * n):
            self.work[i] = self.price_step[i] / self.price[i]
        self.dual_length = self.longest_step()

    cdef double longest_step(self) noexcept nogil:
        """For the relative changes in `work`."""
        cdef Py_ssize_t i
        for i in range(2 * self.n):
            self.work[i] = min(self.work[i], 0)
        return BOLDNESS / max(simd.max_abs(2 * self.n, self.work), BOLDNESS)
