"""The memory of a batch of fits, and their results."""

from libc.math cimport NAN, isfinite
from libc.string cimport memset

from fastreg._core.buffers cimport address
from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy, new_vector
from fastreg.optimize.convergence cimport AT_ROUNDING
from fastreg.optimize.covariance cimport write_covariance
from fastreg.optimize.triangle cimport Triangle

import numpy as np

cdef object empty = np.empty


cdef class Batch:
    """Fits of m values each. Every array is C-contiguous float64 with a row a fit.

    `starts` holds the parameters; `targets` and the bounds may be None.
    """

    def __init__(self, Py_ssize_t m, Py_ssize_t n, starts, targets, lower, upper):
        cdef Py_ssize_t k, count = starts.size // n, small = 13 * n + 2 + 2 * (n + 1) * (n + 1)
        cdef Py_ssize_t shared = max(m, 2 * n) * (n + 1) + n * n + 4 * n
        cdef Py_ssize_t records = count * (sizeof(Fit) // sizeof(double) + 4)
        storage = empty(records + count * (small + m * (n + 3)) + shared)
        self.arrays = storage, targets, lower, upper
        self.count, self.m, self.n, self.free = count, m, n, address(storage)
        self.fits = <Fit*>self.take(records)
        self.lists = <Fit**>(self.fits + count)
        memset(self.fits, 0, count * sizeof(Fit))
        cdef const double* start = address(starts)
        cdef const double* target = address(targets)
        cdef const double* low = address(lower)
        cdef const double* high = address(upper)
        cdef Fit* fit
        for k in range(count):
            fit = self.fits + k
            fit.index, fit.m, fit.n = k, m, n
            memset(self.free, 0, small * sizeof(double))
            fit.x, fit.origin, fit.step = self.take(n), self.take(n), self.take(n)
            fit.slopes, fit.noise, fit.straight = self.take(n), self.take(n), self.take(n)
            fit.scales, fit.near_bound, fit.request.point = self.take(n), self.take(n), self.take(n)
            fit.linear, fit.geometric = self.take(n), self.take(n)
            fit.factor = Triangle(n, self.take((n + 1) * (n + 1)), self.take(n + 1))
            fit.reduced = Triangle(n, self.take((n + 1) * (n + 1)), self.take(n + 1))
            fit.values, fit.trial_values = self.take(m), self.take(m)
            fit.jacobian = self.take(m * (n + 1))
            copy(n, start + k * n, fit.x)
            if target:
                fit.target = target + k * m
            if low:
                fit.lower, fit.upper = low + k * n, high + k * n
        self.work.held, self.work.spreads = self.take(n), self.take(n)
        self.work.first, self.work.second = self.take(n), self.take(n)
        self.work.inverse = self.take(n * n)
        self.work.columns = self.free

    cdef double* take(self, Py_ssize_t size) noexcept:
        self.free += size
        return self.free - size

    def summary(self):
        """Of the first fit: x, status, and the counts of evaluations, trials and Jacobians."""
        cdef Fit* fit = self.fits
        return new_vector(self.n, fit.x), fit.status, fit.evaluations, fit.trials, fit.jacobians

    def residuals(self):
        """Of the first fit."""
        values = new_vector(self.m, self.fits.values)
        return values - new_vector(self.m, self.fits.target) if self.fits.target else values

    def jacobian(self):
        """The last one of the first fit, scaled by any robust loss."""
        return new_vector(self.m * self.n, self.fits.jacobian).reshape(self.n, self.m).T

    def covariance(self, bint absolute):
        """Of the first fit, and whether all of it is finite."""
        out = empty((self.n, self.n))
        cdef double* data = address(out)
        write_covariance(self.fits, &self.work, absolute, data)
        return out, isfinite(simd.max_abs(self.n * self.n, data))

    def export(
        self, bint absolute, double[:, ::1] params, double[:, :, ::1] covariances,
        double[::1] squares, Py_ssize_t[::1] statuses, Py_ssize_t[::1] evaluations,
    ):
        """Write the results of all fits. One that failed has NaN."""
        cdef Fit* fit
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.count):
                fit = self.fits + k
                statuses[k], evaluations[k] = fit.status, fit.evaluations
                if fit.status <= AT_ROUNDING:
                    copy(self.n, fit.x, &params[k, 0])
                    write_covariance(fit, &self.work, absolute, &covariances[k, 0, 0])
                    squares[k] = fit.misfit * fit.misfit
                else:
                    params[k, :] = NAN
                    covariances[k, :, :] = NAN
                    squares[k] = NAN
