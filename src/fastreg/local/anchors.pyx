"""The points that `lowess` fits when it may interpolate over a distance delta."""

import numpy as np


def choose_anchors(const double[::1] x, double delta):
    """Distinct values of the sorted x: from each, on to the last within delta, or else the next.

    As in statsmodels, a step that would reach the last point stops at the one before it.
    """
    cdef Py_ssize_t n = x.shape[0], count = 0, i = 0
    cdef double anchor
    result = np.empty(n)
    cdef double[::1] anchors = result
    with nogil:
        while i < n:
            anchor = anchors[count] = x[i]
            count += 1
            while i < n and x[i] == anchor:
                i += 1
            while i < n - 2 and x[i + 1] <= anchor + delta:
                i += 1
    return result[:count]
