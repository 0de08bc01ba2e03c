"""The stopping rule of certificate.pxd for several tasks, with norms over the tasks for sizes."""

from libc.math cimport INFINITY, sqrt

from fastreg._core.buffers cimport values
from fastreg.linear.lasso.certificate cimport allowed_slope, penalised_gap

from numpy import zeros

cdef double ROUNDING = 1e-14


def certify_blocks(
    coef, correlations, column_norms, double l1, double l2, double rss, double yy, double tol
):
    """Judge `coef` by its `correlations`; both have a row for each task.

    Returns the gap, whether it converged, each feature's slope or zero if that is rounding, the
    slope to aim for, and the number of features in use.
    """
    cdef Py_ssize_t t, j, tasks, p, support = 0
    tasks, p = coef.shape
    scratch = zeros((3, p))
    cdef const double* W = values(coef)
    cdef const double* C = values(correlations)
    cdef const double* norms = values(column_norms)
    cdef double* slopes = values(scratch)
    cdef double* sizes = slopes + p
    cdef double* pulls = sizes + p
    cdef double pull, allowed, aligned = 0, total = 0, gap = 0, scale = 1, aim = INFINITY
    cdef double magnitude = sqrt(yy)
    cdef bint exact = True, close = True
    for t in range(tasks):
        for j in range(p):
            pull = C[t * p + j] - l2 * W[t * p + j]
            sizes[j] += W[t * p + j] * W[t * p + j]
            pulls[j] += pull * pull
            aligned += pull * W[t * p + j]
    for j in range(p):
        sizes[j], pulls[j] = sqrt(sizes[j]), sqrt(pulls[j])
        for t in range(tasks if sizes[j] else 0):
            slopes[j] += (C[t * p + j] - (l2 + l1 / sizes[j]) * W[t * p + j]) ** 2
        slopes[j] = sqrt(slopes[j]) if sizes[j] else max(pulls[j] - l1, 0.0)
        support += sizes[j] > 0
        total += sizes[j]
        rss += l2 * sizes[j] * sizes[j]
        magnitude += sizes[j] * norms[j]
    for j in range(p):
        if l1 > 0:
            scale = min(scale, l1 / max(pulls[j], l1))
        elif norms[j] > 0:
            gap += 0.5 * slopes[j] * (slopes[j] / (l2 or norms[j] * norms[j]))
        if slopes[j] <= ROUNDING * norms[j] * magnitude or norms[j] == 0:
            slopes[j] = 0
            continue
        allowed = allowed_slope(l1, l2, sizes[j], tol, norms[j] * sqrt(yy))
        exact, aim = False, min(aim, allowed)
        close &= slopes[j] <= allowed + ROUNDING * norms[j] * magnitude
    if l1 > 0:
        gap = penalised_gap(scale, rss, l1 * total, aligned)
    # The gap is about the slopes times the sizes of the coefficients.
    aim = min(aim, tol * yy / (total + 1e-300))
    return gap, exact or (close and gap <= tol * yy), scratch[0], aim, support
