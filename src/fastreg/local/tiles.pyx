# build: simd
"""Moments for tiles of neighbouring queries, in any dimension and for any kernel.

A tile's queries share one origin, so each row's monomials are formed once for all of them and
the moments are a matrix product with the weights. Leaves out of reach are never visited.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memset

from fastreg._core.buffers cimport aligned
from fastreg._core.interrupts cimport account
from fastreg._core.lanes cimport LANES
from fastreg.local.exponential cimport power_of_half
from fastreg.local.problem cimport (
    EPANECHNIKOV, GAUSSIAN, TRICUBE, Kernel, Problem, compact_weight, fill_features,
)
from fastreg.local.solve cimport BATCH, Batch, batch_length, lay_out_batch, solve_batch
from fastreg.local.tree cimport LEAF, Tree, first_row, leaf_size, next_leaf

# The moments of GROUP queries, DEPTH at a time, stay in registers while a leaf's rows go past.
cdef enum:
    GROUP = 8 * (1 + LANES // 8)
    DEPTH = 5
    SMALLEST_TILE = 8
    FEWEST_QUERIES = 2

TILE = BATCH
# The distance, in bandwidths, at which a Gaussian weight is one half.
cdef double HALF_WEIGHT = sqrt(2 * log(2))


cdef inline void squared_distances(
    Py_ssize_t d, const double* rows, const double* queries, double* out
) noexcept nogil:
    """out[LEAF][GROUP], from rows[d][LEAF] and queries[d][BATCH]."""
    cdef double[4][GROUP] sums
    cdef double step
    cdef Py_ssize_t block, i, j, k
    for block in range(LEAF // 4):
        for i in range(4):
            for k in range(GROUP):  # starting from zeros would cost a slow memset
                step = rows[4 * block + i] - queries[k]
                sums[i][k] = step * step
        for j in range(1, d):
            for i in range(4):
                for k in range(GROUP):
                    step = rows[j * LEAF + 4 * block + i] - queries[j * BATCH + k]
                    sums[i][k] += step * step
        for i in range(4):
            for k in range(GROUP):
                out[(4 * block + i) * GROUP + k] = sums[i][k]


cdef inline void apply_kernel(Kernel kernel, const double* factor, double* values) noexcept nogil:
    """Turn squared distances into weights. factor[k] is 1 / the squared radius of query k."""
    cdef double[GROUP] inverse
    cdef Py_ssize_t i, k
    if kernel == GAUSSIAN:
        for i in range(LEAF * GROUP):
            values[i] = power_of_half(values[i])
        return
    for k in range(GROUP):
        inverse[k] = factor[k]
    for i in range(LEAF):
        for k in range(GROUP):
            values[i * GROUP + k] *= inverse[k]
    if kernel == TRICUBE:
        for i in range(LEAF * GROUP):
            values[i] = compact_weight(TRICUBE, values[i])
    else:
        for i in range(LEAF * GROUP):
            values[i] = compact_weight(EPANECHNIKOV, values[i])


cdef void add_moments(
    Py_ssize_t count, Py_ssize_t rows, const double* features, const double* weights, double* out
) noexcept nogil:
    """out[count][BATCH] += features[count][LEAF] weights[LEAF][GROUP], padded to DEPTH."""
    cdef double[DEPTH][GROUP] sums
    cdef double weight
    cdef Py_ssize_t _, row, a, k
    for _ in range((count + DEPTH - 1) // DEPTH):
        for a in range(DEPTH):
            for k in range(GROUP):
                sums[a][k] = out[a * BATCH + k]
        for row in range(rows):
            for k in range(GROUP):  # written out, or GCC leaves the sums in memory
                weight = weights[row * GROUP + k]
                sums[0][k] += features[row] * weight
                sums[1][k] += features[LEAF + row] * weight
                sums[2][k] += features[2 * LEAF + row] * weight
                sums[3][k] += features[3 * LEAF + row] * weight
                sums[4][k] += features[4 * LEAF + row] * weight
        for a in range(DEPTH):
            for k in range(GROUP):
                out[a * BATCH + k] = sums[a][k]
        features += DEPTH * LEAF
        out += DEPTH * BATCH


@cython.final
cdef class Tile:
    cdef Problem problem
    cdef Tree tree
    cdef Batch batch
    cdef Py_ssize_t start, count, moments, work
    cdef double least_radius, radius  # `radius` is the unit of length
    cdef double[BATCH] factor
    cdef object memory
    cdef double* low
    cdef double* high
    cdef double* coordinates  # [d][LEAF]
    cdef double* features  # [moment][LEAF]
    cdef double* squared_features

    def __init__(self, Problem problem):
        cdef Py_ssize_t d = problem.tree.d, length = batch_length(problem)
        self.problem, self.tree = problem, problem.tree
        self.moments = problem.basis.monomials + problem.basis.terms
        self.memory = np.zeros(8 + length + LEAF * (d + 2 * (self.moments + DEPTH)) + 2 * d)
        cdef double* start = aligned(self.memory)
        self.batch = lay_out_batch(problem, start)
        self.coordinates = start + length
        self.features = self.coordinates + d * LEAF
        self.squared_features = self.features + (self.moments + DEPTH) * LEAF
        self.low = self.squared_features + (self.moments + DEPTH) * LEAF
        self.high = self.low + d

    cdef double enclose(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Take these queries, and return their box's longest side in their least radius."""
        cdef Py_ssize_t j, k
        cdef double side = 0
        cdef const double* x
        self.start, self.count = start, count
        self.least_radius, self.radius = 1, HALF_WEIGHT
        if self.problem.kernel != GAUSSIAN:
            self.least_radius, self.radius = INFINITY, 0
            for k in range(start, start + count):
                self.least_radius = min(self.least_radius, self.problem.radii[k])
                self.radius = max(self.radius, self.problem.radii[k])
        for j in range(self.tree.d):
            x = self.problem.queries + j * self.problem.m + start
            self.low[j] = self.high[j] = x[0]
            for k in range(count):
                self.low[j], self.high[j] = min(self.low[j], x[k]), max(self.high[j], x[k])
            side = max(side, (self.high[j] - self.low[j]) * self.tree.scale[j])
        return side / self.least_radius if self.least_radius > 0 else INFINITY

    cdef void localize(
        self, const double* x, Py_ssize_t step, Py_ssize_t count, double* out, Py_ssize_t out_step
    ) noexcept nogil:
        cdef Py_ssize_t i, j
        cdef double origin, scale
        for j in range(self.tree.d):
            origin = self.low[j] + 0.5 * (self.high[j] - self.low[j])
            scale = self.tree.scale[j] / self.radius
            for i in range(count):
                out[j * out_step + i] = (x[j * step + i] - origin) * scale

    cdef void add_leaf(self, Py_ssize_t first, Py_ssize_t rows) noexcept nogil:
        cdef double[LEAF * GROUP] weights
        cdef Py_ssize_t group, lane, k, own
        self.localize(self.tree.points + first, self.tree.n, rows, self.coordinates, LEAF)
        fill_features(self.problem, first, rows, self.coordinates, False, self.features)
        if self.problem.noise:
            fill_features(self.problem, first, rows, self.coordinates, True, self.squared_features)
        for group in range((self.count + GROUP - 1) // GROUP):
            lane = group * GROUP
            squared_distances(self.tree.d, self.coordinates, self.batch.position + lane, weights)
            apply_kernel(self.problem.kernel, &self.factor[lane], weights)
            if self.problem.left_out:
                for k in range(min(<Py_ssize_t>GROUP, self.count - lane)):
                    own = self.problem.left_out[self.start + lane + k] - first
                    if 0 <= own < rows:
                        weights[own * GROUP + k] = 0
            add_moments(
                self.moments, rows, self.features, weights, self.batch.system.moments + lane
            )
            if self.problem.noise:
                for k in range(LEAF * GROUP):
                    weights[k] *= weights[k]
                add_moments(
                    self.problem.basis.monomials, rows, self.squared_features, weights,
                    self.batch.squared_moments + lane,
                )

    cdef int fit(self) except -1 nogil:
        cdef bint gaussian = self.problem.kernel == GAUSSIAN
        cdef double reach = 2 * self.problem.cutoff if gaussian else self.radius * self.radius
        cdef double weight = 0, neglected
        cdef Py_ssize_t p = self.batch.system.terms, visited = 0, first, rows, a, k
        self.localize(
            self.problem.queries + self.start, self.problem.m, self.count, self.batch.position,
            BATCH,
        )
        for k in range(0 if gaussian else self.count):
            self.factor[k] = (self.radius / self.problem.radii[self.start + k]) ** 2
        memset(self.batch.system.moments, 0, self.moments * BATCH * sizeof(double))
        if self.problem.noise:
            memset(self.batch.squared_moments, 0, self.moments * BATCH * sizeof(double))

        cdef Py_ssize_t leaf = next_leaf(&self.tree, 0, self.low, self.high, reach)
        while leaf:
            first, rows = first_row(&self.tree, leaf), leaf_size(&self.tree, leaf)
            self.add_leaf(first, rows)
            visited += rows
            for k in range(rows):
                weight += self.features[k]
            account(&self.work, LEAF * self.count * (self.moments + 20) // 4)
            leaf = next_leaf(&self.tree, leaf, self.low, self.high, reach)

        if gaussian:  # even with every row visited, the squares of weights may underflow
            neglected = self.problem.neglected * (1 if visited < self.tree.n else 1e-100)
        else:  # near the window's edge, a weight's error is absolute
            neglected = 1e-3 * weight
        cdef const double* moment
        for a in range(p):
            moment = self.batch.system.moments + BATCH * self.batch.system.product[a * p + a]
            for k in range(self.count):
                self.batch.system.size[a * BATCH + k] = moment[k] + neglected
        solve_batch(self.problem, &self.batch, self.start, self.count)
        return 0

    cdef int cover(self, Py_ssize_t start, Py_ssize_t count) except -1 nogil:
        """Halve the queries until they are close enough to share an origin."""
        cdef double widest = 16 if self.problem.kernel == GAUSSIAN else 5
        cdef Py_ssize_t half = SMALLEST_TILE
        if self.problem.basis.degree == 2:
            widest /= 3
        cdef double side = self.enclose(start, count)
        if side > widest and count > SMALLEST_TILE:
            while 2 * half < count:
                half *= 2
            self.cover(start, half)
            self.cover(start + half, count - half)
        elif side <= 3 * widest and count >= FEWEST_QUERIES:
            self.fit()
        return 0


def fit_block(Problem problem, tuple block):
    """Fit those of the queries from start to stop that have company and a sound solve."""
    cdef Tile tile = Tile(problem)
    cdef Py_ssize_t start = block[0], stop = block[1]
    with nogil:
        while start < stop:
            tile.cover(start, min(<Py_ssize_t>BATCH, stop - start))
            start += BATCH
