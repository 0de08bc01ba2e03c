from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double exponential(double x) noexcept nogil:
    """exp(x) to two units in the last place for x <= 700, and 0 below -650.

    It has no branch and no table, so a loop that calls it is vectorised.
    """
    # x = k log 2 + r. Adding 1.5 * 2^52 rounds to the integer k and leaves it in the low bits.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = shifted - 6755399441055744.0
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    cdef double square = r * r, even, odd, power
    cdef uint64_t bits
    # Taylor's series, as two short chains in place of one long one.
    even = 1 / 40320.0 + square * (1 / 3628800.0 + square * (1 / 479001600.0))
    even = 0.5 + square * (1 / 24.0 + square * (1 / 720.0 + square * even))
    odd = 1 / 5040.0 + square * (1 / 362880.0 + square * (1 / 39916800.0))
    odd = 1 / 6.0 + square * (1 / 120.0 + square * odd)
    memcpy(&bits, &shifted, 8)
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, 8)
    power *= 1 + (r + square * (even + r * odd))
    return power if x >= -650 else 0
