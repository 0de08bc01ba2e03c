# build: simd
"""Moments under a compact kernel in one dimension, in constant time a query.

On each side of a query the weight is a polynomial in x, so the moments are combinations of the
power sums of each half of its window. Neighbouring queries form a group with one origin. The
rows that they all share come from a tree of power sums, and those at the windows' ends from
running sums. These grow outwards, so a row outside a window leaves no rounding in it.
"""

from math import comb

import numpy as np

cimport cython
from libc.math cimport fabs
from libc.string cimport memcpy, memset

from fastreg._core.buffers cimport aligned
from fastreg.local.power_sums cimport (
    MAX_POWER, MAX_SUMS, PowerSums, add_node, block_count, half_width, middle,
    view_sums,
)
from fastreg.local.problem cimport Problem
from fastreg.local.solve cimport (
    BATCH, Batch, batch_length, lay_out_batch, remove_own_rows, solve_batch,
)
from fastreg.local.tree cimport LEAF, advance, first_row, leaf_size

cdef enum:
    GROUP = 512  # queries, at most
    MAX_BLOCKS = MAX_SUMS // 8
    TABLE = 768  # rows of a running sum, at most

cdef double WIDEST_GROUP = 0.5  # in radii
cdef double CANCELLATION = 8  # the size of the kernel's terms, on average, against their sum

cdef double[MAX_POWER + 1][MAX_POWER + 1] BINOMIAL = [
    [comb(i, j) for j in range(MAX_POWER + 1)] for i in range(MAX_POWER + 1)
]
# Multiplying by these picks (w, w y) times (1, u, u^2, u^3) without moving data between lanes.
cdef double[6][8] PICK = [
    [1, 0, 1, 0, 1, 0, 1, 0], [0, 1, 0, 1, 0, 1, 0, 1],
    [1, 1, 0, 0, 1, 1, 0, 0], [0, 0, 1, 1, 0, 0, 1, 1],
    [1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1, 1, 1],
]


cdef inline void accumulate_blocks(
    const PowerSums* sums, Py_ssize_t blocks, Py_ssize_t row, Py_ssize_t count, Py_ssize_t step,
    double origin, double scale, double* out, Py_ssize_t out_step,
) noexcept nogil:
    cdef double[MAX_BLOCKS][8] totals
    cdef double[8] first
    cdef double u, square, power, weight, y
    cdef Py_ssize_t _, block, k
    for block in range(blocks):
        for k in range(8):
            totals[block][k] = out[8 * block + k]
    for _ in range(count):
        u, weight, y = (sums.tree.points[row] - origin) * scale, sums.weights[row], sums.y[row]
        square, power = u * u, 1
        for k in range(8):
            first[k] = weight * (PICK[0][k] + PICK[1][k] * y) * (
                (PICK[2][k] + PICK[3][k] * u) * (PICK[4][k] + PICK[5][k] * square)
            )
        row += step
        out += out_step
        for block in range(blocks):
            for k in range(8):
                totals[block][k] += first[k] * power
                out[8 * block + k] = totals[block][k]
            power *= square * square


cdef void accumulate(
    const PowerSums* sums, Py_ssize_t row, Py_ssize_t count, Py_ssize_t step, double origin,
    double scale, double* out, Py_ssize_t out_step,
) noexcept nogil:
    """Add `count` rows, `step` apart, to out. Each running sum goes `out_step` further on."""
    if sums.blocks == 3:  # constant counts keep the sums in registers
        accumulate_blocks(sums, 3, row, count, step, origin, scale, out, out_step)
    elif sums.blocks == 4:
        accumulate_blocks(sums, 4, row, count, step, origin, scale, out, out_step)
    else:
        accumulate_blocks(sums, sums.blocks, row, count, step, origin, scale, out, out_step)


cdef void sum_run(
    const PowerSums* sums, Py_ssize_t start, Py_ssize_t stop, double origin, double scale,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t low = (start + LEAF - 1) // LEAF, high = stop // LEAF
    memset(out, 0, 8 * sums.blocks * sizeof(double))
    if low >= high:
        accumulate(sums, start, stop - start, 1, origin, scale, out, 0)
        return
    accumulate(sums, start, low * LEAF - start, 1, origin, scale, out, 0)
    accumulate(sums, high * LEAF, stop - high * LEAF, 1, origin, scale, out, 0)
    low, high = low + sums.tree.leaves, high + sums.tree.leaves
    while low < high:
        if low & 1:
            add_node(sums, low, origin, scale, out)
        if high & 1:
            add_node(sums, high - 1, origin, scale, out)
        low, high = (low + 1) // 2, high // 2


cdef void sum_subtree(const PowerSums* sums, Py_ssize_t node, Py_ssize_t known) noexcept nogil:
    """Fill a node and those below it, down to but not including the level that starts at known."""
    if node >= known or sums.tree.boxes[2 * node] > sums.tree.boxes[2 * node + 1]:
        return
    cdef double* out = sums.nodes + 8 * sums.blocks * node
    cdef double origin = middle(&sums.tree, node), width = half_width(&sums.tree, node)
    cdef double scale = 1 / width if width > 1e-300 else 0
    cdef Py_ssize_t child
    memset(out, 0, 8 * sums.blocks * sizeof(double))
    if node >= sums.tree.leaves:
        accumulate(
            sums, first_row(&sums.tree, node), leaf_size(&sums.tree, node), 1, origin, scale, out, 0
        )
        return
    for child in range(2 * node, 2 * node + 2):
        if sums.tree.boxes[2 * child] <= sums.tree.boxes[2 * child + 1]:
            sum_subtree(sums, child, known)
            add_node(sums, child, origin, scale, out)


def new_nodes(Problem problem, bint squared):
    return np.empty(16 * problem.tree.leaves * block_count(problem, squared))


def sum_nodes(Problem problem, bint squared, tuple tree, Py_ssize_t node, Py_ssize_t known=0):
    """Fill the tree of power sums from `node` down; the level starting at `known` is done."""
    cdef PowerSums sums = view_sums(problem, squared, tree)
    with nogil:
        sum_subtree(&sums, node, known or 2 * problem.tree.leaves)


cdef struct Window:
    Py_ssize_t start, middle, stop  # the rows left of the query, and then the others


@cython.final
cdef class Sweep:
    cdef Problem problem
    cdef Batch batch
    cdef Window[GROUP] windows
    cdef Window least, most  # over the group
    cdef double origin, scale
    cdef double[GROUP] position, stretch  # t = (u - position) * stretch
    cdef object memory
    # Running sums: from the group's first middle down to each start, up to each stop, and up to
    # each middle.
    cdef double* left
    cdef double* right
    cdef double* passed

    def __init__(self, Problem problem):
        cdef Py_ssize_t length = batch_length(problem)
        cdef Py_ssize_t table = (min(problem.tree.n, <Py_ssize_t>TABLE) + 1) * MAX_SUMS + 16
        self.problem = problem
        self.memory = np.empty(8 + length + 3 * table)
        cdef double* start = aligned(self.memory)
        self.batch = lay_out_batch(problem, start)
        self.left = start + length
        self.right, self.passed = self.left + table, self.left + 2 * table

    cdef Py_ssize_t form_group(self, Py_ssize_t first, Py_ssize_t most) noexcept nogil:
        """Find the windows of up to `most` queries that can share an origin; return how many."""
        cdef const double* x = self.problem.tree.points
        cdef const double* queries = self.problem.queries + first
        cdef const double* radii = self.problem.radii + first
        cdef double unit = 1 / self.problem.tree.scale[0], radius, least_radius = radii[0] * unit
        cdef Py_ssize_t n = self.problem.tree.n, count = 0, k
        cdef Window window = self.most, least = window, greatest = window
        while count < most:
            radius = radii[count] * unit
            least_radius = min(least_radius, radius)
            if count and queries[count] - queries[0] > WIDEST_GROUP * least_radius:
                break
            radius *= 1 - 5e-15
            window.start = advance(x, n, 0, queries[count], -radius, window.start)
            window.middle = advance(x, n, 0, queries[count], 0, window.middle)
            window.stop = advance(x, n, 0, queries[count], radius, window.stop)
            if count == 0:
                least = greatest = window
            elif (
                max(greatest.start, window.start) - min(least.start, window.start) > TABLE
                or max(greatest.stop, window.stop) - min(least.stop, window.stop) > TABLE
                or window.middle - least.middle > TABLE
            ):
                break
            least.start, least.stop = min(least.start, window.start), min(least.stop, window.stop)
            greatest = Window(
                max(greatest.start, window.start), window.middle, max(greatest.stop, window.stop)
            )
            self.windows[count] = window
            count += 1
        self.least, self.most = least, greatest
        self.origin = queries[0] + 0.5 * (queries[count - 1] - queries[0])
        self.scale = 1 / (radii[0] * unit) if radii[0] > 0 else 0
        for k in range(count):
            self.position[k] = (queries[k] - self.origin) * self.scale
            self.stretch[k] = radii[0] / radii[k]
        return count

    cdef void tabulate(self, const PowerSums* sums) noexcept nogil:
        cdef Py_ssize_t step = 8 * sums.blocks, split = self.least.middle
        cdef Py_ssize_t starts = self.most.start - self.least.start
        cdef Py_ssize_t stops = self.most.stop - self.least.stop, middles = self.most.middle - split
        cdef double origin = self.origin, scale = self.scale
        sum_run(sums, self.most.start, split, origin, scale, self.left)
        accumulate(sums, self.most.start - 1, starts, -1, origin, scale, self.left, step)
        sum_run(sums, split, self.least.stop, origin, scale, self.right)
        accumulate(sums, self.least.stop, stops, 1, origin, scale, self.right, step)
        memset(self.passed, 0, step * sizeof(double))
        accumulate(sums, split, middles, 1, origin, scale, self.passed, step)
        # `combine` reads a little past the last sums; what it finds there is thrown away.
        memset(self.left + (starts + 1) * step, 0, 16 * sizeof(double))
        memset(self.right + (stops + 1) * step, 0, 16 * sizeof(double))
        memset(self.passed + (middles + 1) * step, 0, 16 * sizeof(double))

    cdef void expand_kernel(
        self, const PowerSums* sums, Py_ssize_t first, Py_ssize_t count, double* sides
    ) noexcept nogil:
        """sides[j][left, right][BATCH] = the coefficient of u^j in the weight on each side."""
        cdef double[MAX_POWER + 1][BATCH] powers  # of -position
        cdef double[BATCH] stretch, lead
        cdef double factor, sign, term
        cdef Py_ssize_t top = sums.inner * sums.outer, i, j, k, power
        for k in range(count):
            powers[0][k] = lead[k] = 1
            term = self.stretch[first + k]
            stretch[k] = term * term * (term if sums.inner == 3 else 1)
        for j in range(top):
            for k in range(count):
                powers[j + 1][k] = -self.position[first + k] * powers[j][k]
        for j in range(2 * (top + 1)):
            for k in range(count):
                sides[j * BATCH + k] = 0
        for i in range(sums.outer + 1):
            power = i * sums.inner
            sign = -1 if power & 1 else 1
            for j in range(power + 1):
                factor = (-1 if i & 1 else 1) * BINOMIAL[sums.outer][i] * BINOMIAL[power][j]
                for k in range(count):
                    term = factor * lead[k] * powers[power - j][k]
                    sides[2 * j * BATCH + k] += sign * term
                    sides[(2 * j + 1) * BATCH + k] += term
            for k in range(count):
                lead[k] *= stretch[k]

    cdef void combine(
        self, const PowerSums* sums, Py_ssize_t first, Py_ssize_t count, double* moments,
        double* sizes,
    ) noexcept nogil:
        """Write the moments of `count` queries of the group, and their sizes unless NULL."""
        cdef double[2 * (MAX_POWER + 1) * BATCH] sides
        cdef double[3][8] parts
        cdef double[16] totals
        cdef double on_left, on_right
        cdef const double* left
        cdef const double* right
        cdef const double* passed
        cdef Py_ssize_t step = 8 * sums.blocks, top = sums.inner * sums.outer
        cdef Py_ssize_t terms = self.problem.basis.terms, monomials = 2 * terms - 1
        cdef Py_ssize_t query, block, a, j, k
        cdef Window window
        self.expand_kernel(sums, first, count, sides)
        for query in range(count):
            window = self.windows[first + query]
            left = self.left + (self.most.start - window.start) * step
            right = self.right + (window.stop - self.least.stop) * step
            passed = self.passed + (window.middle - self.least.middle) * step
            for a in range(terms if sizes else 0):
                sizes[a * BATCH + query] = CANCELLATION * fabs(left[4 * a] + right[4 * a])
            for block in range(monomials // 4 + 1):
                on_left, on_right = sides[query], sides[BATCH + query]
                for k in range(8):  # starting from zeros would cost a slow memset
                    parts[0][k] = on_left * left[8 * block + k]
                    parts[1][k] = on_right * right[8 * block + k]
                    parts[2][k] = (on_left - on_right) * passed[8 * block + k]
                for j in range(1, top + 1):
                    on_left = sides[2 * j * BATCH + query]
                    on_right = sides[(2 * j + 1) * BATCH + query]
                    for k in range(8):
                        parts[0][k] += on_left * left[8 * block + 2 * j + k]
                        parts[1][k] += on_right * right[8 * block + 2 * j + k]
                        parts[2][k] += (on_left - on_right) * passed[8 * block + 2 * j + k]
                for k in range(8):
                    totals[8 * block + k] = parts[0][k] + parts[1][k] + parts[2][k]
            for a in range(monomials):
                moments[a * BATCH + query] = totals[2 * a]
            for a in range(terms):
                moments[(monomials + a) * BATCH + query] = totals[2 * a + 1]

    cdef void run(
        self, const PowerSums* sums, const PowerSums* squared, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil:
        """A batch may hold several groups, or a group fill several batches."""
        cdef Py_ssize_t lane = 0, count, done, part
        while start < stop:
            # The variance needs the tables again, so its groups must not outlast their batch.
            count = self.form_group(start, min(stop - start, BATCH - lane if squared else GROUP))
            if squared:
                self.tabulate(squared)
                self.combine(squared, 0, count, self.batch.squared_moments + lane, NULL)
            self.tabulate(sums)
            done = 0
            while done < count:
                part = min(count - done, BATCH - lane)
                self.combine(
                    sums, done, part, self.batch.system.moments + lane,
                    self.batch.system.size + lane
                )
                memcpy(self.batch.position + lane, &self.position[done], part * sizeof(double))
                done, lane, start = done + part, lane + part, start + part
                if lane == BATCH or start == stop:
                    if self.problem.left_out:
                        remove_own_rows(self.problem, &self.batch, start - lane, lane)
                    solve_batch(self.problem, &self.batch, start - lane, lane)
                    lane = 0


def fit_block(Problem problem, tuple tree, tuple squared_tree, tuple block):
    """Fit the sorted queries from start to stop."""
    cdef PowerSums sums = view_sums(problem, False, tree), squared
    cdef Sweep sweep = Sweep(problem)
    cdef Py_ssize_t start = block[0], stop = block[1]
    if problem.noise:
        squared = view_sums(problem, True, squared_tree)
    with nogil:
        sweep.run(&sums, &squared if problem.noise else NULL, start, stop)
