"""The distance from each query to its k-th nearest row."""

import numpy as np

from libc.math cimport sqrt

from fastreg._core.buffers cimport values
from fastreg._core.interrupts cimport account
from fastreg._core.selection cimport kth_smallest
from fastreg.local.tree cimport LEAF, Tree, advance, first_row, leaf_size, next_leaf, squared_gap

# Above any squared distance that the estimators let through, and still finite.
cdef double EVERYWHERE = 1e307


cdef void squared_distances(
    const Tree* tree, const double* query, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil:
    cdef const double* x
    cdef double position, scale, step
    cdef Py_ssize_t i, j
    for i in range(count):
        out[i] = 0
    for j in range(tree.d):
        x, position, scale = tree.points + j * tree.n + start, query[j], tree.scale[j]
        for i in range(count):
            step = (x[i] - position) * scale
            out[i] += step * step


cdef double squared_farthest(const Tree* tree, Py_ssize_t node, const double* query) noexcept nogil:
    cdef const double* box = tree.boxes + 2 * tree.d * node
    cdef double total = 0, step
    cdef Py_ssize_t j
    for j in range(tree.d):
        step = max(query[j] - box[j], box[tree.d + j] - query[j]) * tree.scale[j]
        total += step * step
    return total


cdef double bound_from_nearby_rows(
    const Tree* tree, const double* query, Py_ssize_t k, double* scratch
) noexcept nogil:
    """The k-th squared distance among a few rows around the query's own leaf."""
    cdef Py_ssize_t node = 1, count = min(tree.n, max(<Py_ssize_t>LEAF, 2 * k))
    while node < tree.leaves:
        node *= 2
        node += squared_gap(tree, node + 1, query, query) < squared_gap(tree, node, query, query)
    squared_distances(tree, query, min(first_row(tree, node), tree.n - count), count, scratch)
    return kth_smallest(scratch, count, k - 1)


cdef double kth_between(
    const Tree* tree, const double* query, Py_ssize_t k, double low, double high, double* scratch,
    Py_ssize_t* work,
) except -1 nogil:
    """The k-th squared distance, given that it lies between low and high."""
    cdef double[LEAF] distances
    cdef Py_ssize_t i, count, nearer = 0, found = 0
    cdef Py_ssize_t leaf = next_leaf(tree, 0, query, query, high)
    while leaf:
        count = leaf_size(tree, leaf)
        if low > 0 and squared_farthest(tree, leaf, query) < low:
            nearer += count
        else:
            squared_distances(tree, query, first_row(tree, leaf), count, distances)
            for i in range(count):
                scratch[found] = distances[i]
                nearer += distances[i] < low
                found += (distances[i] >= low) & (distances[i] <= high)
        account(work, LEAF * (tree.d + 4))
        leaf = next_leaf(tree, leaf, query, query, high)
    return kth_smallest(scratch, found, k - 1 - nearer)


cdef int search_tree(
    const Tree* tree, const double[:, ::1] queries, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t k, double* out, double* query, double* scratch,
) except -1 nogil:
    cdef Py_ssize_t i, j, work = 0
    cdef double moved, step, low, high
    for i in range(start, stop):
        moved = 0
        for j in range(tree.d):
            query[j] = queries[j, i]
            step = (query[j] - queries[j, max(i - 1, start)]) * tree.scale[j]
            moved += step * step
        if i > start and moved == 0:
            out[i] = out[i - 1]
            continue
        low, high = 0, EVERYWHERE
        if i > start:  # the answer changes by no more than the query has moved
            moved = sqrt(moved)
            moved += 1e-9 * (moved + out[i - 1]) + 1e-150
            low, high = max(out[i - 1] - moved, 0.0), out[i - 1] + moved
            low, high = low * low, min(high * high, EVERYWHERE)
        if (low == 0 or k <= LEAF) and tree.n > 4 * max(<Py_ssize_t>LEAF, k):
            high = min(high, bound_from_nearby_rows(tree, query, k, scratch) * (1 + 1e-9) + 1e-300)
        out[i] = sqrt(kth_between(tree, query, k, low, high, scratch, &work))
    return 0


def neighbour_distances(points, boxes, scale, query_array, Py_ssize_t k, result, tuple block):
    """Fill result[start:stop]. Quickest when each query is close to the one before."""
    cdef Tree tree = Tree(
        points.shape[1], len(points), len(boxes) // 2, values(points), values(boxes), values(scale)
    )
    cdef const double[:, ::1] queries = query_array
    cdef double* out = values(result)
    cdef Py_ssize_t start = block[0], stop = block[1], i, first = 0
    cdef const double* x = tree.points
    cdef double[::1] scratch
    if tree.d == 1:
        with nogil:
            for i in range(start, stop):
                first = advance(x, tree.n - k, k, queries[0, i], 0, first)
                out[i] = max(queries[0, i] - x[first], x[first + k - 1] - queries[0, i])
                out[i] *= tree.scale[0]
        return
    scratch = np.empty(tree.d + tree.n + 1)
    with nogil:
        search_tree(&tree, queries, start, stop, k, out, &scratch[0], &scratch[tree.d])
