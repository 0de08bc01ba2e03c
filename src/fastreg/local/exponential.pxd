from libc.stdint cimport uint64_t
from libc.string cimport memcpy


# These have no branch and no table, so a loop that calls them is vectorised. Adding
# 1.5 * 2^52 to a number rounds it to an integer, and leaves that in the low bits.


cdef inline double power_from_parts(double shifted, double r) noexcept nogil:
    """2^(k + r) for shifted = k + 1.5 * 2^52 and |r| <= 1/2, by Chebyshev interpolation."""
    cdef uint64_t bits, exponent
    cdef double square = r * r, even, odd, power  # two short chains in place of one long one
    even = 0.0001540353044173605 + square * (1.321544258792169e-06 + square * 7.072585949269223e-09)
    even = 1 + square * (0.24022650695910097 + square * (0.009618129107606888 + square * even))
    odd = 0.0013333558230164974 + square * (1.5252657260200837e-05 + square * 1.020869029995831e-07)
    odd = 0.69314718055995 + square * (0.05550410866444772 + square * odd)
    power = even + r * odd
    memcpy(&exponent, &shifted, 8)
    memcpy(&bits, &power, 8)
    bits += exponent << 52
    memcpy(&power, &bits, 8)
    return power


cdef inline double power_of_half(double x) noexcept nogil:
    """2^-x to three units in the last place for x >= 0, and 0 where `exponential` gives that."""
    cdef double shifted = 6755399441055744.0 - x
    cdef double power = power_from_parts(shifted, (6755399441055744.0 - shifted) - x)
    return power if x <= 650 * 1.4426950408889634 else 0


cdef inline double exponential(double x) noexcept nogil:
    """exp(x) to three units in the last place for x <= 700, and 0 below -650."""
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = shifted - 6755399441055744.0
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10  # x - k log 2
    cdef double power = power_from_parts(shifted, r * 1.4426950408889634)
    return power if x >= -650 else 0
