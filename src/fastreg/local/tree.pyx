"""Puts points in the order of a k-d tree, and bounds its nodes. tree.pxd gives the layout."""

from libc.math cimport INFINITY

from fastreg._core.buffers cimport first_item, values
from fastreg._core.interrupts cimport account
from fastreg._core.selection cimport kth_smallest

from numpy import arange, empty, intp, zeros


cdef const double* widest_feature(
    const Tree* tree, const Py_ssize_t* order, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, j, stride = 1 + n // 256
    cdef const double* widest = tree.points
    cdef const double* x
    cdef double low, high, width = 0
    for j in range(tree.d):
        x = tree.points + j * tree.n
        low = high = x[order[n - 1]]
        for i in range(n // stride):
            low, high = min(low, x[order[i * stride]]), max(high, x[order[i * stride]])
        if (high - low) * tree.scale[j] > width:
            widest, width = x, (high - low) * tree.scale[j]
    return widest


cdef int split(
    const Tree* tree, Py_ssize_t* order, Py_ssize_t n, Py_ssize_t run, double* scratch,
    Py_ssize_t* work,
) except -1 nogil:
    if n <= run:
        return 0
    account(work, 20 * n)
    cdef const double* x = widest_feature(tree, order, n)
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
    split(tree, order, half, run, scratch, work)
    return split(tree, order + half, n - half, run, scratch, work)


def tree_order(points, scale, Py_ssize_t run=LEAF):
    """An order of the columns of `points` in which aligned runs of `run` or more are compact."""
    cdef Tree tree = Tree(points.shape[1], len(points), 0, values(points), NULL, values(scale))
    result, scratch = arange(tree.n, dtype=intp), empty(tree.n)
    cdef Py_ssize_t* order = <Py_ssize_t*>first_item(result, sizeof(Py_ssize_t))
    cdef double* room = values(scratch)
    cdef Py_ssize_t work = 0
    with nogil:
        split(&tree, order, tree.n, run, room, &work)
    return result


def bounding_boxes(const double[:, ::1] points):
    """The least and greatest coordinates in every node, with shape (nodes, 2, features)."""
    cdef Py_ssize_t d = points.shape[0], n = points.shape[1], leaves = 1, node, i, j
    cdef double low, high
    while leaves * LEAF < n:
        leaves *= 2
    result = zeros((2 * leaves, 2, d))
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
