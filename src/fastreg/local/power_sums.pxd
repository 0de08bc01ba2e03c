# Sums of w u^j and w y u^j over runs of sorted rows, for u = (x - origin) * scale. They are
# stored in pairs, j by j, in `blocks` blocks of eight numbers.

from fastreg._core.buffers cimport values
from fastreg.local.problem cimport TRICUBE, Problem
from fastreg.local.tree cimport Tree

cdef enum:
    MAX_POWER = 18  # of the kernel, when squared
    MAX_SUMS = 48

cdef struct PowerSums:
    Tree tree
    const double* y
    const double* weights
    Py_ssize_t blocks
    Py_ssize_t inner, outer  # the kernel is (1 - |t|^inner)^outer
    double* nodes  # [node][8 * blocks], each about its own middle and with u from -1 to 1


cdef inline Py_ssize_t block_count(Problem problem, bint squared) noexcept nogil:
    cdef Py_ssize_t power = (9 if problem.kernel == TRICUBE else 2) * (1 + squared)
    return (power + 2 * problem.basis.degree) // 4 + 1


cdef inline PowerSums view_sums(Problem problem, bint squared, tuple tree):
    """`tree` is the pair of arrays (weights, nodes)."""
    cdef const double* weights = values(tree[0])
    cdef double* nodes = values(tree[1])
    cdef bint tricube = problem.kernel == TRICUBE
    return PowerSums(
        problem.tree, problem.y, weights, block_count(problem, squared), 3 if tricube else 2,
        (3 if tricube else 1) * (1 + squared), nodes,
    )


cdef inline double middle(const Tree* tree, Py_ssize_t node) noexcept nogil:
    return tree.boxes[2 * node] + 0.5 * (tree.boxes[2 * node + 1] - tree.boxes[2 * node])


cdef inline double half_width(const Tree* tree, Py_ssize_t node) noexcept nogil:
    cdef double centre = middle(tree, node)
    return max(centre - tree.boxes[2 * node], tree.boxes[2 * node + 1] - centre)


cdef inline void add_node(
    const PowerSums* sums, Py_ssize_t node, double origin, double scale, double* out
) noexcept nogil:
    """Add a node's sums, moved to another origin and scale."""
    cdef double[MAX_SUMS] moved
    cdef const double* own = sums.nodes + 8 * sums.blocks * node
    cdef double ratio = half_width(&sums.tree, node) * scale, power = 1
    cdef double shift = (middle(&sums.tree, node) - origin) * scale
    cdef Py_ssize_t count = 4 * sums.blocks, i, j
    for j in range(count):
        moved[2 * j], moved[2 * j + 1] = own[2 * j] * power, own[2 * j + 1] * power
        power *= ratio
    for i in range(1, count):  # Pascal's triangle
        for j in range(count - 1, i - 1, -1):
            moved[2 * j], moved[2 * j + 1] = (
                moved[2 * j] + shift * moved[2 * j - 2], moved[2 * j + 1] + shift * moved[2 * j - 1]
            )
    for j in range(2 * count):
        out[j] += moved[j]
