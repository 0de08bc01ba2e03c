from libc.math cimport fabs, sqrt

from fastreg.linear.lasso.penalty cimport Penalty, pull, slope
from fastreg.linear.lasso.working_set cimport WorkingSet


cdef struct Certificate:
    double gap  # the objective is at most this far above its minimum
    bint exact  # every optimality condition holds to rounding
    bint within_tol
    Py_ssize_t violators  # outside the working set


cdef inline double allowed_slope(
    double l1, double l2, double size, double tol, double largest_pull
) noexcept nogil:
    """For a coefficient of this size. Without an L1 term, |column| |y| sets the scale."""
    return 100 * tol * (l1 + l2 * size) + (0 if l1 > 0 else tol * tol * largest_pull)


cdef inline double penalised_gap(
    double scale, double rss, double l1_sum, double aligned
) noexcept nogil:
    return 0.5 * (1 - scale) * (1 - scale) * rss + max(l1_sum - scale * aligned, 0.0)


cdef inline Certificate certify(
    WorkingSet members, const Penalty* penalty, double tol
) noexcept nogil:
    """Judge the current point, whose correlations and bounds must be up to date.

    The ridge term is treated as extra rows of the design. The dual point is the residual r times
    the largest s <= 1 that is feasible, and with correlations c the gap is
        (1 - s)^2 |r|^2 / 2 + sum of (l1_j |w_j| - s c_j w_j),
    which has no cancellation. A feature with no L1 penalty adds slope^2 / (2 curvature) instead.

    A small gap alone would accept a model with one dominant feature and none of the rest, so no
    slope may exceed 100 tol times its penalty either.
    """
    cdef Certificate result = Certificate(0, True, True, members.count_violators(penalty))
    cdef double scale = 1, rss = members.rss, l1_sum = 0, aligned = 0
    cdef double w, correlation, l1, l2, noise, off, allowed
    cdef Py_ssize_t k, s, j
    for k in range(members.n_features if result.violators else members.size):
        j = k if result.violators else members.feature[k]
        s, l1 = members.slot[j], penalty.l1 * penalty.l1_factor[j]
        if s < 0 and members.bound[j] <= l1:
            continue
        w = members.w[s] if s >= 0 else 0
        correlation = members.correlation[s] if s >= 0 else members.bound[j]
        l2, noise = penalty.l2 * penalty.l2_factor[j], members.rounding * members.norm[j]
        off = fabs(slope(penalty, j, w, correlation))
        allowed = allowed_slope(l1, l2, fabs(w), tol, members.norm[j] * sqrt(members.yy))
        if l1 > 0:
            correlation -= l2 * w
            scale = min(scale, l1 / max(pull(correlation, penalty.positive), l1))
            rss += l2 * w * w
            l1_sum += l1 * fabs(w)
            aligned += correlation * w
        else:
            result.gap += 0.5 * off * (off / (l2 if l2 > 0 else members.square[j]))
        result.exact &= off <= noise
        result.within_tol &= off <= allowed + noise
    result.gap += penalised_gap(scale, rss, l1_sum, aligned)
    result.within_tol = result.exact or (result.within_tol and result.gap <= tol * members.yy)
    return result
