# The rows are stored so that each run of LEAF lies close together, as does each aligned run of
# twice as many, and so on. Node 1 holds all rows and node i has the children 2i and 2i + 1.

cdef enum:
    LEAF = 32

cdef struct Tree:
    Py_ssize_t n, d
    Py_ssize_t leaves  # a power of two, and the number of the first leaf
    const double* points  # [d][n]
    const double* boxes  # [node][low, high][d]; an empty node has low = inf, high = -inf
    const double* scale  # [d]: distances are measured after multiplying by this


cdef inline Py_ssize_t first_row(const Tree* tree, Py_ssize_t leaf) noexcept nogil:
    return (leaf - tree.leaves) * LEAF


cdef inline Py_ssize_t leaf_size(const Tree* tree, Py_ssize_t leaf) noexcept nogil:
    return min(<Py_ssize_t>LEAF, tree.n - first_row(tree, leaf))


cdef inline double squared_gap(
    const Tree* tree, Py_ssize_t node, const double* low, const double* high
) noexcept nogil:
    """The squared distance between a node's box and the box from low to high."""
    cdef const double* box = tree.boxes + 2 * tree.d * node
    cdef double total = 0, gap
    cdef Py_ssize_t j
    for j in range(tree.d):
        gap = max(max(box[j] - high[j], low[j] - box[tree.d + j]), 0.0) * tree.scale[j]
        total += gap * gap
    return total


cdef inline Py_ssize_t next_leaf(
    const Tree* tree, Py_ssize_t leaf, const double* low, const double* high, double squared_reach
) noexcept nogil:
    """The next leaf within a finite reach of a box. 0 both starts and ends the walk."""
    cdef Py_ssize_t node = leaf
    while True:
        while node & 1:
            node >>= 1
        if node == 0 and leaf != 0:
            return 0
        node += 1
        leaf = node
        while squared_gap(tree, node, low, high) <= squared_reach:
            if node >= tree.leaves:
                return node
            node *= 2


cdef inline Py_ssize_t advance(
    const double* x, Py_ssize_t n, Py_ssize_t lag, double query, double bound, Py_ssize_t guess
) noexcept nogil:
    """The first i, at most n, where the sorted x[i] and x[i + lag] average query + bound or more.

    Takes constant time if the answer is `guess` or just after it.
    """
    cdef Py_ssize_t low = 0, high = n, i, steps = 0
    bound *= 2
    if 0 < guess <= n - 5:
        for i in range(guess - 1, guess + 5):
            steps += (x[i] - query) + (x[i + lag] - query) < bound
        if 0 < steps < 6:
            return guess - 1 + steps
    elif guess == 0 and (n == 0 or (x[0] - query) + (x[lag] - query) >= bound):
        return 0
    elif guess == n and (x[n - 1] - query) + (x[n - 1 + lag] - query) < bound:
        return n
    while low < high:
        i = (low + high) // 2
        if (x[i] - query) + (x[i + lag] - query) < bound:
            low = i + 1
        else:
            high = i
    return low
