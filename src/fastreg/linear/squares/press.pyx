# build: simd
"""The sums of squared leave-one-out errors, in one pass over a block of rows."""

from fastreg._core.buffers cimport values
from fastreg._core.vector cimport simd

from numpy import empty


def finish_errors(errors, residuals, complements):
    """errors[a, t] = (errors[a, t] + residuals[t]) / complements[a], and sum their squares.

    The last axis of each is the rows. `complements` is overwritten.
    """
    cdef Py_ssize_t a, t, i, m, k, n
    m, k, n = errors.shape
    assert residuals.shape == (k, n) and complements.shape == (m, n)
    result = empty((m, k))
    cdef double* totals = values(result)
    cdef double* line = values(errors)
    cdef const double* unpenalised = values(residuals)
    cdef double* factors = values(complements)
    with nogil:
        for a in range(m):
            for i in range(n):
                factors[i] = 1 / factors[i]
            for t in range(k):
                for i in range(n):
                    line[i] = (line[i] + unpenalised[t * n + i]) * factors[i]
                totals[a * k + t] = simd.dot(n, line, line)
                line += n
            factors += n
    return result
