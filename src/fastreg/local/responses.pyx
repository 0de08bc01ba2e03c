"""Single passes over y and its residuals, which NumPy would make in many."""

import numpy as np

from libc.math cimport INFINITY, fabs

from fastreg.local.selection cimport kth_smallest

cdef enum:
    SAMPLE = 101


def is_summable(const double[:] values):
    """Whether there is no NaN, and no value whose differences or sums could overflow."""
    cdef Py_ssize_t i, wild = 0
    with nogil:
        for i in range(values.shape[0]):
            wild += not fabs(values[i]) < 1e300
    return wild == 0


def standardize(const double[::1] y, const double[::1] weights):
    """Return (y - centre) / unit, which is at most 1 in size, then centre, unit, its typical
    size, the least weight, and the total weight with outliers counted by their size."""
    cdef double[SAMPLE] sample
    cdef Py_ssize_t n = y.shape[0], count = min(n, <Py_ssize_t>SAMPLE), i
    cdef double unit = 0, total = 0, mass = 0, least_weight = INFINITY
    for i in range(count):
        sample[i] = y[(2 * i + 1) * n // (2 * count)]
    cdef double centre = kth_smallest(sample, count, count // 2)
    for i in range(count):
        sample[i] = fabs(sample[i] - centre)
    cdef double spread = kth_smallest(sample, count, 3 * count // 4)
    result = np.empty(n)
    cdef double[::1] out = result
    with nogil:
        for i in range(n):
            unit = max(fabs(y[i] - centre), unit)
        unit = max(unit, 1e-300)
        for i in range(n):
            out[i] = (y[i] - centre) / unit
            total += weights[i]
            mass += weights[i] * fabs(out[i])
            least_weight = min(weights[i], least_weight)
    spread = max(spread / unit if spread > 0 else mass / total, 1e-290)
    return result, centre, unit, spread, least_weight, total + mass / spread


def bisquare_weights(const double[::1] y, const double[::1] fit, double least_scale, double snap):
    """(1 - (r / s)^2)^2 for residuals r under s, which is six times the median of |r|.

    A ratio r / s within `snap` of 0 or 1 counts as that.
    """
    cdef Py_ssize_t n = y.shape[0], i
    cdef double lower = 0, factor, ratio
    result = np.empty(n)
    cdef double[::1] out = result
    with nogil:
        for i in range(n):
            out[i] = fabs(y[i] - fit[i])
    result.partition(n // 2)
    with nogil:
        for i in range((n + 1) // 2):
            lower = max(out[i], lower)
        factor = 1 / max(3 * (lower + out[n // 2]), least_scale)
        for i in range(n):
            ratio = fabs(y[i] - fit[i]) * factor
            ratio = ratio if ratio > snap else 0
            ratio = ratio if ratio <= 1 - snap else 1
            out[i] = (1 - ratio * ratio) * (1 - ratio * ratio)
    return result
