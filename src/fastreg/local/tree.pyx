"""Puts points in the order of a k-d tree, and bounds its nodes. tree.pxd gives the layout."""

from libc.math cimport INFINITY

from fastreg._core.interrupts cimport account
from fastreg.local.selection cimport kth_smallest

import numpy as np


cdef Py_ssize_t widest_feature(
    const double[:, ::1] points, const double[::1] scale, const Py_ssize_t* order, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, j, widest = 0, stride = 1 + n // 256
    cdef double low, high, width = 0
    for j in range(points.shape[0]):
        low = high = points[j, order[n - 1]]
        for i in range(n // stride):
            low = min(low, points[j, order[i * stride]])
            high = max(high, points[j, order[i * stride]])
        if (high - low) * scale[j] > width:
            widest, width = j, (high - low) * scale[j]
    return widest


cdef int split(
    const double[:, ::1] points, const double[::1] scale, Py_ssize_t* order, Py_ssize_t n,
    Py_ssize_t run, double* scratch, Py_ssize_t* work,
) except -1 nogil:
    if n <= run:
        return 0
    account(work, 20 * n)
    cdef const double* x = &points[widest_feature(points, scale, order, n), 0]
    cdef Py_ssize_t i, row, below = 0, half = run
    while 2 * half < n:
        half *= 2
    for i in range(n):
        scratch[i] = x[order[i]]
    cdef double pivot = kth_smallest(scratch, n, half)
    for i in range(n):
        row = order[i]
        order[i] = order[below]
        order[below] = row
        below += x[row] < pivot
    i = below
    while below < half:  # ties with the pivot fill up the lower half
        if x[order[i]] == pivot:
            order[i], order[below] = order[below], order[i]
            below += 1
        i += 1
    split(points, scale, order, half, run, scratch, work)
    return split(points, scale, order + half, n - half, run, scratch, work)


def tree_order(const double[:, ::1] points, const double[::1] scale, Py_ssize_t run=LEAF):
    """An order of the columns of `points` in which aligned runs of `run` or more are compact."""
    result = np.arange(points.shape[1], dtype=np.intp)
    cdef Py_ssize_t[::1] order = result
    cdef double[::1] scratch = np.empty(points.shape[1])
    cdef Py_ssize_t work = 0
    with nogil:
        split(points, scale, &order[0], order.shape[0], run, &scratch[0], &work)
    return result


def bounding_boxes(const double[:, ::1] points):
    """The least and greatest coordinates in every node, with shape (nodes, 2, features)."""
    cdef Py_ssize_t d = points.shape[0], n = points.shape[1], leaves = 1, node, i, j
    cdef double low, high
    while leaves * LEAF < n:
        leaves *= 2
    result = np.zeros((2 * leaves, 2, d))
    cdef double[:, :, ::1] boxes = result
    with nogil:
        for node in range(2 * leaves - 1, 0, -1):
            for j in range(d):
                if node < leaves:
                    low = min(boxes[2 * node, 0, j], boxes[2 * node + 1, 0, j])
                    high = max(boxes[2 * node, 1, j], boxes[2 * node + 1, 1, j])
                else:
                    low, high = INFINITY, -INFINITY
                    for i in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, n)):
                        low, high = min(low, points[j, i]), max(high, points[j, i])
                boxes[node, 0, j], boxes[node, 1, j] = low, high
    return result
