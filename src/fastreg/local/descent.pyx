"""Moments under a compact kernel in one dimension, in logarithmic time a query.

This takes over where the sweep's polynomials cancel, as when a tight cluster lies at the very
edge of a window. It descends the tree of power sums until a node is narrow beside its distance
from both the query and the edge, and expands the kernel about the node itself.
"""

import numpy as np

from libc.math cimport fabs

from fastreg._core.interrupts cimport account
from fastreg.local.power_sums cimport MAX_POWER, PowerSums, half_width, middle, view_sums
from fastreg.local.problem cimport Kernel, Problem, compact_weight
from fastreg.local.solve cimport BATCH, Batch, batch_length, lay_out_batch, solve_batch
from fastreg.local.tree cimport advance, first_row, leaf_size


cdef struct Descent:
    const PowerSums* sums
    Kernel kernel
    bint squared
    Py_ssize_t terms, left_out
    double query, origin, scale  # u = (x - origin) * scale, in radii
    double* moments  # BATCH apart


cdef void add_rows(const Descent* at, Py_ssize_t leaf) noexcept nogil:
    cdef const PowerSums* sums = at.sums
    cdef Py_ssize_t start = first_row(&sums.tree, leaf), monomials = 2 * at.terms - 1, row, a
    cdef double t, weight
    for row in range(start, start + leaf_size(&sums.tree, leaf)):
        t = (sums.tree.points[row] - at.query) * at.scale
        weight = compact_weight(at.kernel, t * t)
        if weight == 0 or row == at.left_out:
            continue
        weight *= sums.weights[row] * (weight if at.squared else 1)
        for a in range(monomials):
            at.moments[a * BATCH] += weight
            if a < at.terms:
                at.moments[(monomials + a) * BATCH] += weight * sums.y[row]
            weight *= (sums.tree.points[row] - at.origin) * at.scale


cdef void multiply(
    double* polynomial, Py_ssize_t degree, const double* factor, Py_ssize_t factor_degree
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double total
    for i in range(degree + factor_degree, -1, -1):
        total = 0
        for j in range(max(i - degree, 0), min(i, factor_degree) + 1):
            total += factor[j] * polynomial[i - j]
        polynomial[i] = total


cdef void add_sums(const Descent* at, Py_ssize_t node, double t, double width) noexcept nogil:
    """Add a node whose rows are at t + width * v from the query, for v from -1 to 1."""
    cdef const PowerSums* sums = at.sums
    cdef const double* own = sums.nodes + 8 * sums.blocks * node
    cdef double[MAX_POWER + 6] polynomial  # in v
    cdef double[4] factor
    cdef double step = width if t > 0 else -width
    cdef Py_ssize_t monomials = 2 * at.terms - 1, degree = sums.inner * sums.outer, a, j
    t = fabs(t)
    if sums.inner == 3:
        factor = [1 - t * t * t, -3 * t * t * step, -3 * t * step * step, -step * step * step]
    else:
        factor = [1 - t * t, -2 * t * step, -step * step, 0]
    polynomial[0] = 1
    for j in range(sums.outer):
        multiply(polynomial, j * sums.inner, factor, sums.inner)
    factor[0], factor[1] = (middle(&sums.tree, node) - at.origin) * at.scale, width
    for a in range(monomials):
        for j in range(degree + a + 1):
            at.moments[a * BATCH] += polynomial[j] * own[2 * j]
            if a < at.terms:
                at.moments[(monomials + a) * BATCH] += polynomial[j] * own[2 * j + 1]
        multiply(polynomial, degree + a, factor, 1)


cdef void visit(const Descent* at, Py_ssize_t node) noexcept nogil:
    cdef const PowerSums* sums = at.sums
    cdef double low = (sums.tree.boxes[2 * node] - at.query) * at.scale
    cdef double high = (sums.tree.boxes[2 * node + 1] - at.query) * at.scale
    cdef double nearest = max(low, -high), farthest = max(-low, high)
    if not nearest < 1 - 5e-15:
        return
    cdef double centre = middle(&sums.tree, node), width = half_width(&sums.tree, node) * at.scale
    if (
        nearest >= 0 and width <= 1 - farthest and not (nearest == 0 and at.left_out >= 0)
        and 2 * width <= fabs(centre - at.origin) * at.scale
    ):
        add_sums(at, node, (centre - at.query) * at.scale, width)
    elif node >= sums.tree.leaves:
        add_rows(at, node)
    else:
        visit(at, 2 * node)
        visit(at, 2 * node + 1)


cdef void sum_query(
    Problem problem, const PowerSums* sums, const PowerSums* squared, Py_ssize_t index,
    const Batch* batch, Py_ssize_t lane,
) noexcept nogil:
    cdef const double* x = problem.tree.points
    cdef double query = problem.queries[index]
    cdef Py_ssize_t terms = problem.basis.terms, a
    cdef Descent at = Descent(
        sums, problem.kernel, False, terms, problem.left_out[index] if problem.left_out else -1,
        query, x[advance(x, problem.tree.n - 1, 1, query, 0, 0)],  # the nearest row
        problem.tree.scale[0] / problem.radii[index], batch.system.moments + lane,
    )
    for a in range(3 * terms - 1):
        at.moments[a * BATCH] = batch.squared_moments[a * BATCH + lane] = 0
    if problem.radii[index] > 0:
        visit(&at, 1)
    for a in range(terms):
        batch.system.size[a * BATCH + lane] = 2 * at.moments[2 * a * BATCH]
    batch.position[lane] = (query - at.origin) * at.scale
    if squared and problem.radii[index] > 0:
        at.sums, at.squared, at.moments = squared, True, batch.squared_moments + lane
        visit(&at, 1)


def fit_block(Problem problem, tuple tree, tuple squared_tree, tuple block):
    """Fit the queries from start to stop."""
    cdef PowerSums sums = view_sums(problem, False, tree), squared
    cdef double[::1] memory = np.empty(batch_length(problem))
    cdef Batch batch = lay_out_batch(problem, &memory[0])
    cdef Py_ssize_t first = block[0], stop = block[1], count, k, work = 0
    if problem.noise:
        squared = view_sums(problem, True, squared_tree)
    with nogil:
        while first < stop:
            count = min(<Py_ssize_t>BATCH, stop - first)
            for k in range(count):
                sum_query(problem, &sums, &squared if problem.noise else NULL, first + k, &batch, k)
            solve_batch(problem, &batch, first, count)
            first += count
            account(&work, 20_000 * count)
