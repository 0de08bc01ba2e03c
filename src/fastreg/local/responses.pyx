"""Single passes over y and its residuals, which NumPy would make in many."""

from libc.math cimport INFINITY, fabs

from fastreg._core.buffers cimport values
from fastreg._core.selection cimport kth_smallest

from numpy import empty

cdef enum:
    SAMPLE = 101


def standardize(y_array, weight_array):
    """Return (y - centre) / unit, which is at most 1 in size, then centre, unit, its typical
    size, the least weight, and the total weight with outliers counted by their size."""
    cdef const double* y = values(y_array)
    cdef const double* weights = values(weight_array)
    cdef double[SAMPLE] sample
    cdef Py_ssize_t n = len(y_array), count = min(n, <Py_ssize_t>SAMPLE), i
    cdef double unit = 0, total = 0, mass = 0, least_weight = INFINITY
    for i in range(count):
        sample[i] = y[(2 * i + 1) * n // (2 * count)]
    cdef double centre = kth_smallest(sample, count, count // 2)
    for i in range(count):
        sample[i] = fabs(sample[i] - centre)
    cdef double spread = kth_smallest(sample, count, 3 * count // 4)
    result = empty(n)
    cdef double* out = values(result)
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


def bisquare_weights(y_array, fit_array, double least_scale, double snap):
    """(1 - (r / s)^2)^2 for residuals r under s, which is six times the median of |r|.

    A ratio r / s within `snap` of 0 or 1 counts as that.
    """
    cdef const double* y = values(y_array)
    cdef const double* fit = values(fit_array)
    cdef Py_ssize_t n = len(y_array), i
    cdef double lower = 0, factor, ratio
    result = empty(n)
    cdef double* out = values(result)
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
