# For modules marked `# build: exact` only: a fused multiply-add would cancel the error terms.

from libc.math cimport fma


cdef inline void add_product(double* high, double* low, double a, double b) noexcept nogil:
    """(high, low) += a b, where `low` collects the rounding errors of `high`."""
    cdef double product = a * b, total = high[0] + product, part = total - high[0]
    low[0] += ((high[0] - (total - part)) + (product - part)) + fma(a, b, -product)
    high[0] = total
