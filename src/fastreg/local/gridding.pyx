# build: simd
"""Gaussian moments in one and two dimensions, in time linear in rows plus queries.

In bandwidths, exp(-(x - q)^2 / 2) is sqrt(2 / pi) times the integral over g of
exp(-(x - g)^2) exp(-(g - q)^2). The trapezoid rule with three nodes a bandwidth gives that
integral to a relative error of 1e-19, so rows are spread to a grid of nodes and queries gather
from it. Putting the Hermite polynomial He_m(2 (g - q)) into the integral multiplies it by
(x - q)^m, so two grids, of w and w y, give all moments about the query.

That cancels when the rows lie much closer together than a bandwidth. A "centred" grid then
spreads each moment about one fixed point as a channel of its own.
"""

import numpy as np

cimport cython
from libc.math cimport M_PI, exp, fabs, floor, sqrt

from fastreg._core.interrupts cimport account
from fastreg.local.exponential cimport exponential
from fastreg.local.problem cimport Problem, fill_features, row_weight
from fastreg.local.solve cimport (
    BATCH, Batch, batch_length, lay_out_batch, remove_own_rows, solve_batch,
)
from fastreg.local.tree cimport LEAF, Tree, first_row, leaf_size, next_leaf

cdef enum:
    SPAN = 48  # the nodes along each axis that a point touches; the next has a weight of 2e-27
    EIGHTS = SPAN // 8
    MAX_ORDER = 4
    MAX_MOMENTS = 21

LEAF_SIZE = LEAF

cdef double SPACING = 1.0 / 3
cdef double TRUNCATION = 2e-11  # that weight, in units of rounding

cdef double[SPAN] NODES, BELL
cdef double[16] SLOPES
for _node in range(SPAN):
    NODES[_node] = (_node - 0.5 * (SPAN - 1)) * SPACING
    BELL[_node] = exp(-NODES[_node] * NODES[_node])
for _node in range(8):
    SLOPES[_node] = 2 * _node * SPACING
    SLOPES[8 + _node] = 2 * NODES[min(8 * _node, SPAN - 1)]


cdef inline void fill_bell(double shift, double* out) noexcept nogil:
    """exp(-(node - shift)^2) at each node, as products of few exponentials."""
    cdef double[16] factors
    cdef Py_ssize_t i, k
    for k in range(16):
        factors[k] = exponential(shift * (SLOPES[k] - 0.5 * shift))
    for i in range(SPAN // 8):
        for k in range(8):
            out[8 * i + k] = BELL[8 * i + k] * factors[k] * factors[8 + i]


cdef inline void fill_hermite(double shift, Py_ssize_t order, double* out) noexcept nogil:
    """out[m] = the bell times He_m(2 (node - shift)), for m up to `order`."""
    cdef Py_ssize_t m, k
    cdef double* row
    fill_bell(shift, out)
    for k in range(SPAN if order else 0):
        out[SPAN + k] = 2 * (NODES[k] - shift) * out[k]
    for m in range(1, order):
        row = out + m * SPAN
        for k in range(SPAN):
            row[SPAN + k] = 2 * (NODES[k] - shift) * row[k] - m * row[k - SPAN]


cdef inline double dot(const double* left, const double* right) noexcept nogil:
    cdef double[8] sums
    cdef Py_ssize_t i, k
    for k in range(8):
        sums[k] = 0
    for i in range(SPAN // 8):
        for k in range(8):
            sums[k] += left[8 * i + k] * right[8 * i + k]
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline void combine_lines(
    const double* nodes, Py_ssize_t step, const double* factors, double* out
) noexcept nogil:
    cdef double[EIGHTS][8] sums
    cdef Py_ssize_t line, i, k
    for i in range(SPAN // 8):
        for k in range(8):
            sums[i][k] = 0
    for line in range(SPAN):
        for i in range(SPAN // 8):
            for k in range(8):
                sums[i][k] += factors[line] * nodes[line * step + 8 * i + k]
    for i in range(SPAN // 8):
        for k in range(8):
            out[8 * i + k] = sums[i][k]


@cython.final
cdef class Grid:
    """The nodes around the queries from start to stop. A `squared` grid serves the variance."""

    cdef Problem problem
    cdef Tree tree
    cdef bint squared, centred
    cdef double[2] low, high, origin, density  # density is nodes per unit of x
    cdef Py_ssize_t[2] shape
    cdef Py_ssize_t channels, area
    cdef Py_ssize_t[::1] leaves
    cdef readonly Py_ssize_t leaf_count
    cdef public double[::1] values

    def __init__(self, Problem problem, tuple block, bint squared, origin):
        cdef Py_ssize_t start = block[0], stop = block[1], i, j
        cdef double narrowing = sqrt(2) if squared else 1, low, high
        cdef const double* x
        self.problem, self.tree = problem, problem.tree
        self.squared, self.centred = squared, origin is not None
        self.channels = problem.basis.monomials + problem.basis.terms if self.centred else 2
        self.area = 1
        for j in range(self.tree.d):
            x = problem.queries + j * problem.m
            low = high = x[start]
            for i in range(start, stop):
                low, high = min(low, x[i]), max(high, x[i])
            self.low[j], self.high[j] = low, high
            self.origin[j] = origin[j] if self.centred else low
            self.density[j] = self.tree.scale[j] * narrowing / SPACING
            self.shape[j] = <Py_ssize_t>((high - low) * self.density[j]) + 3 * SPAN + 1
            self.area *= self.shape[j]

        cdef double reach = 2 * (SPAN * SPACING) ** 2
        cdef Py_ssize_t leaf = next_leaf(&self.tree, 0, self.low, self.high, reach)
        self.leaves = np.empty(self.tree.leaves, np.intp)
        while leaf:
            self.leaves[self.leaf_count] = leaf
            self.leaf_count += 1
            leaf = next_leaf(&self.tree, leaf, self.low, self.high, reach)

    cdef inline Py_ssize_t locate(
        self, const double* x, Py_ssize_t step, double* shift
    ) noexcept nogil:
        """The first node that a point touches, or -1, and its shift from the middle of them."""
        cdef Py_ssize_t j, node = 0
        cdef double position, cell
        for j in range(self.tree.d):
            position = (x[j * step] - self.low[j]) * self.density[j]
            if not -SPAN <= position < self.shape[j] - 2 * SPAN:
                return -1
            cell = floor(position)
            shift[j] = (position - cell - 0.5) * SPACING
            node = node * self.shape[j] + <Py_ssize_t>cell + SPAN
        return node

    cdef void fill_channels(self, Py_ssize_t first, Py_ssize_t rows, double* out) noexcept nogil:
        cdef double[2 * LEAF] coordinates
        cdef Py_ssize_t i, j
        if not self.centred:
            for i in range(rows):
                out[i] = row_weight(self.problem, first + i, self.squared)
                out[LEAF + i] = out[i] * self.problem.y[first + i]
            return
        for j in range(self.tree.d):
            for i in range(rows):
                coordinates[j * LEAF + i] = self.tree.scale[j] * (
                    self.tree.points[j * self.tree.n + first + i] - self.origin[j]
                )
        fill_features(self.problem, first, rows, coordinates, self.squared, out)

    cdef void spread_leaf(self, Py_ssize_t leaf, double* values) noexcept nogil:
        cdef double[MAX_MOMENTS * LEAF] channels
        cdef double[SPAN] across, along
        cdef double[2] shift
        cdef double amount, unit = (SPACING * sqrt(2 / M_PI)) ** self.tree.d
        cdef double* nodes
        cdef Py_ssize_t first = first_row(&self.tree, leaf), rows = leaf_size(&self.tree, leaf)
        cdef Py_ssize_t d = self.tree.d, i, node, channel, line, k
        self.fill_channels(first, rows, channels)
        across[0] = 1
        for i in range(rows):
            node = self.locate(self.tree.points + first + i, self.tree.n, shift)
            if node < 0:
                continue
            fill_bell(shift[d - 1], along)
            if d == 2:
                fill_bell(shift[0], across)
            for channel in range(self.channels):
                nodes = values + channel * self.area + node
                for line in range(SPAN if d == 2 else 1):
                    amount = unit * channels[channel * LEAF + i] * across[line]
                    for k in range(SPAN):
                        nodes[k] += amount * along[k]
                    nodes += self.shape[d - 1]

    def spread(self, tuple block):
        """The node values that come from a block of the leaves."""
        result = np.zeros(self.channels * self.area)
        cdef double[::1] values = result
        cdef Py_ssize_t start = block[0], stop = block[1], i, work = 0
        with nogil:
            for i in range(start, stop):
                self.spread_leaf(self.leaves[i], &values[0])
                account(&work, LEAF * self.channels * (SPAN * SPAN if self.tree.d == 2 else SPAN))
        return result

    cdef void gather(self, Py_ssize_t query, double* moments) noexcept nogil:
        """One query's moments, BATCH apart."""
        cdef double[(MAX_ORDER + 1) * SPAN] across, along, lines
        cdef double[2] shift
        cdef Py_ssize_t d = self.tree.d, monomials = self.problem.basis.monomials
        cdef Py_ssize_t order = 0 if self.centred else 2 * self.problem.basis.degree
        cdef Py_ssize_t channel, count, _, a, m, degree, power
        cdef const double* nodes = &self.values[
            self.locate(self.problem.queries + query, self.problem.m, shift)
        ]
        fill_hermite(shift[d - 1], order, along)
        if d == 2:
            fill_hermite(shift[0], order, across)
        for channel in range(1 if self.squared and not self.centred else self.channels):
            count = 1 if self.centred else self.problem.basis.terms if channel else monomials
            if d == 2:
                for m in range(order // (1 + channel) + 1):
                    combine_lines(nodes, self.shape[1], &across[m * SPAN], &lines[m * SPAN])
            for a in range(count):
                degree, power = self.problem.basis.powers[a, 0], self.problem.basis.powers[a, 1]
                if d == 2:
                    moments[0] = dot(&lines[power * SPAN], &along[(degree - power) * SPAN])
                else:
                    moments[0] = dot(nodes, &along[degree * SPAN])
                if self.squared:  # back from the narrower kernel's bandwidths
                    for _ in range(degree):
                        moments[0] *= sqrt(0.5)
                moments += BATCH
            nodes += self.area

    cdef void bound_errors(self, const Batch* batch, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t p = batch.system.terms, _, a, j, k
        cdef const double* everything = self.tree.boxes + 2 * self.tree.d
        cdef const double* moments = batch.system.moments
        cdef double farthest = 0, truncated, cancelled = 0 if self.centred else 1
        for j in range(2 * self.tree.d):
            k = j % self.tree.d
            farthest = max(farthest, fabs(everything[j] - self.origin[k]) * self.tree.scale[k])
        if not self.centred or farthest > SPAN * SPACING:
            farthest = SPAN * SPACING
        for a in range(p):
            truncated = TRUNCATION * self.problem.mass
            for _ in range(self.problem.basis.powers[a, 0]):
                truncated *= farthest * farthest
            for k in range(count):
                batch.system.size[a * BATCH + k] = truncated + cancelled * moments[k] + fabs(
                    moments[batch.system.product[a * p + a] * BATCH + k]
                )


def fit_block(Problem problem, Grid grid, Grid squared_grid, tuple block):
    """Fit the queries from start to stop, which are among those of the grids."""
    cdef double[::1] memory = np.zeros(batch_length(problem))
    cdef Batch batch = lay_out_batch(problem, &memory[0])
    cdef Py_ssize_t first = block[0], stop = block[1], count, j, k
    with nogil:
        while first < stop:
            count = min(<Py_ssize_t>BATCH, stop - first)
            for k in range(count):
                grid.gather(first + k, batch.system.moments + k)
                if problem.noise:
                    squared_grid.gather(first + k, batch.squared_moments + k)
                for j in range(problem.tree.d if grid.centred else 0):
                    batch.position[j * BATCH + k] = problem.tree.scale[j] * (
                        problem.queries[j * problem.m + first + k] - grid.origin[j]
                    )
            grid.bound_errors(&batch, count)
            if problem.left_out:
                remove_own_rows(problem, &batch, first, count)
            solve_batch(problem, &batch, first, count)
            first += count
