from libc.math cimport copysign, fabs


cdef struct Penalty:
    # The sum over j of l1 * l1_factor[j] * |w_j| + l2 * l2_factor[j] * w_j^2 / 2.
    double l1, l2
    const double* l1_factor
    const double* l2_factor
    bint positive


cdef inline double pull(double correlation, bint positive) noexcept nogil:
    """How hard a correlation pulls a coefficient away from zero, in an allowed direction."""
    return max(correlation, 0.0) if positive else fabs(correlation)


cdef inline double slope(
    const Penalty* penalty, Py_ssize_t j, double w, double correlation
) noexcept nogil:
    """Minus the objective's smallest subgradient in w_j, which is zero at the optimum."""
    cdef double l1 = penalty.l1 * penalty.l1_factor[j]
    if w != 0:
        return correlation - penalty.l2 * penalty.l2_factor[j] * w - copysign(l1, w)
    return copysign(max(pull(correlation, penalty.positive) - l1, 0.0), correlation)


cdef inline double coordinate_minimum(
    const Penalty* penalty, Py_ssize_t j, double w, double correlation, double square
) noexcept nogil:
    """The best w_j with the others held fixed; `square` is the column's squared norm."""
    cdef double z = correlation + square * w
    cdef double excess = pull(z, penalty.positive) - penalty.l1 * penalty.l1_factor[j]
    if excess <= 0:
        return 0
    return copysign(excess, z) / (square + penalty.l2 * penalty.l2_factor[j])


cdef inline double penalty_value(const Penalty* penalty, Py_ssize_t j, double w) noexcept nogil:
    return fabs(w) * (
        penalty.l1 * penalty.l1_factor[j] + 0.5 * penalty.l2 * penalty.l2_factor[j] * fabs(w)
    )
