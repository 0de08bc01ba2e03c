# build: simd
"""The direct sum, one query at a time. It defines the fit, and takes whatever the faster
methods leave in doubt."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from fastreg._core.interrupts cimport account
from fastreg._core.vector cimport simd
from fastreg.local.exponential cimport exponential
from fastreg.local.problem cimport GAUSSIAN, Problem, compact_weight, fill_monomials
from fastreg.local.solve cimport (
    System, find_influence, is_trusted, lay_out, orthogonalize, solve, system_length,
)
from fastreg.local.tree cimport LEAF, Tree, first_row, leaf_size, next_leaf

cdef enum:
    CHUNK = 128

cdef double FULL_CUTOFF = 650  # where `exponential` gives zero
# Of a term's squared size: the share that one pass measures well, and the least that is fitted.
cdef double CLEAR_SHARE = 1e-6, LEAST_SHARE = 1e-12


@cython.final
cdef class Neighbourhood:
    """The rows that have weight at one query."""

    cdef Problem problem
    cdef Tree tree
    cdef System system, first_pass
    cdef Py_ssize_t count, heaviest, work
    cdef Py_ssize_t[::1] rows
    cdef double[::1] weights, memory
    # Each [d]. A row's coordinate is (x - x of the heaviest row) * stretch - mean.
    cdef double* query
    cdef double* stretch
    cdef double* mean
    # Each [...][CHUNK]. The terms are followed by y.
    cdef double* coordinates
    cdef double* terms
    cdef double* weighted

    def __init__(self, Problem problem):
        cdef Py_ssize_t d = problem.tree.d, p = problem.basis.terms
        cdef Py_ssize_t length = system_length(p, p * (p + 1))
        self.problem, self.tree = problem, problem.tree
        self.rows, self.weights = np.empty(self.tree.n, np.intp), np.empty(self.tree.n)
        self.memory = np.empty(2 * length + 3 * d + (d + p + 2) * CHUNK)
        self.system = lay_out(p, 1, &self.memory[0])
        self.first_pass = lay_out(p, 1, &self.memory[length])
        self.query = &self.memory[2 * length]
        self.stretch, self.mean = self.query + d, self.query + 2 * d
        self.coordinates = self.query + 3 * d
        self.terms = self.coordinates + d * CHUNK
        self.weighted = self.terms + (p + 1) * CHUNK

    cdef int collect(self, double unit, double square, Py_ssize_t left_out) except -1 nogil:
        """List the rows whose squared distance, in `unit`s, is at most `square`."""
        cdef double[LEAF] squares
        cdef double reach = square * unit * unit, position, scale, step
        cdef const double* x
        cdef Py_ssize_t i, j, start, size, count = 0
        cdef Py_ssize_t leaf = next_leaf(&self.tree, 0, self.query, self.query, reach)
        while leaf:
            start, size = first_row(&self.tree, leaf), leaf_size(&self.tree, leaf)
            memset(squares, 0, sizeof(squares))
            for j in range(self.tree.d):
                x, position = self.tree.points + j * self.tree.n + start, self.query[j]
                scale = min(self.tree.scale[j] / unit, 1e308)
                for i in range(size):
                    step = (x[i] - position) * scale
                    squares[i] += step * step
            for i in range(size):
                self.rows[count], self.weights[count] = start + i, squares[i]
                count += (squares[i] <= square) & (start + i != left_out)
            account(&self.work, LEAF * (self.tree.d + 4))
            leaf = next_leaf(&self.tree, leaf, self.query, self.query, reach)
        self.count = count
        return 0

    cdef double least_square(self) noexcept nogil:
        cdef Py_ssize_t i, nearest = 0
        cdef double least = INFINITY
        for i in range(self.count):
            if self.weights[i] < least:
                least, nearest = self.weights[i], i
        self.heaviest = self.rows[nearest]
        return least

    cdef void weigh_gaussian(self) noexcept nogil:
        """Weights relative to the nearest row, which cannot all underflow."""
        cdef double* weights = &self.weights[0]
        cdef double least = self.least_square(), nearest, scale, query
        cdef const double* x
        cdef Py_ssize_t i, j
        if least > 100:  # differences of large squares would lose digits, so factor them
            memset(weights, 0, self.count * sizeof(double))
            for j in range(self.tree.d):
                x, scale = self.tree.points + j * self.tree.n, self.tree.scale[j]
                query = self.query[j]
                nearest = x[self.heaviest]
                for i in range(self.count):
                    weights[i] += ((x[self.rows[i]] - nearest) * scale) * (
                        (x[self.rows[i]] - query) * scale + (nearest - query) * scale
                    )
            least = self.least_square()
        for i in range(self.count):
            weights[i] = exponential(0.5 * (least - weights[i]))

    cdef void weigh_compact(self) noexcept nogil:
        """If all the rows lie on the window's edge, as with a zero radius, they count alike."""
        cdef double* weights = &self.weights[0]
        cdef Py_ssize_t i
        cdef bint inside = False
        for i in range(self.count):
            if compact_weight(self.problem.kernel, weights[i]) * self.problem.weights[self.rows[i]]:
                inside = True
                break
        for i in range(self.count):
            weights[i] = compact_weight(self.problem.kernel, weights[i]) if inside else 1

    cdef void centre(self) noexcept nogil:
        """Apply the rows' own weights, and find the weighted mean.

        Measuring from the heaviest row makes a feature that is constant here exactly zero.
        """
        cdef Py_ssize_t i, j, row, count = 0
        cdef double weight, largest = 0, total = 0, origin, extent, moment
        cdef const double* x
        for i in range(self.count):
            row = self.rows[i]
            weight = self.weights[i] * self.problem.weights[row]
            self.rows[count], self.weights[count] = row, weight
            count += weight > 0
            total += weight
            if weight > largest:
                largest, self.heaviest = weight, row
        self.count = count
        for j in range(self.tree.d):
            x = self.tree.points + j * self.tree.n
            origin, extent, moment = x[self.heaviest], 0, 0
            for i in range(count):
                extent = max(extent, fabs(x[self.rows[i]] - origin))
                moment += self.weights[i] * (x[self.rows[i]] - origin)
            self.stretch[j] = 1 / extent if extent > 1e-300 else self.tree.scale[j]
            self.mean[j] = moment * self.stretch[j] / total

    cdef void evaluate_terms(self, Py_ssize_t start, Py_ssize_t count, bint refined) noexcept nogil:
        cdef Py_ssize_t p = self.system.terms, i, j, a, b
        cdef const Py_ssize_t* rows = &self.rows[start]
        cdef const double* x
        cdef double origin, stretch, mean
        for j in range(self.tree.d):
            x = self.tree.points + j * self.tree.n
            origin, stretch, mean = x[self.heaviest], self.stretch[j], self.mean[j]
            for i in range(count):
                self.coordinates[j * CHUNK + i] = (x[rows[i]] - origin) * stretch - mean
        origin = self.problem.y[self.heaviest]
        for i in range(count):
            self.terms[i] = 1
            self.terms[p * CHUNK + i] = self.problem.y[rows[i]] - origin
        fill_monomials(self.problem.basis, p, self.coordinates, CHUNK, count, self.terms)
        for a in range(p if refined else 0):
            for b in range(a):
                simd.axpy(
                    count, -self.first_pass.factor[a * p + b], self.terms + b * CHUNK,
                    self.terms + a * CHUNK,
                )

    cdef int sum_moments(self, double* moments, bint refined) except -1 nogil:
        cdef Py_ssize_t p = self.system.terms, chunk, start, count, i, a, b
        cdef const double* weights
        memset(moments, 0, p * (p + 1) * sizeof(double))
        for chunk in range((self.count + CHUNK - 1) // CHUNK):
            start = chunk * CHUNK
            count, weights = min(<Py_ssize_t>CHUNK, self.count - start), &self.weights[start]
            self.evaluate_terms(start, count, refined)
            for b in range(p):
                for i in range(count):
                    self.weighted[i] = weights[i] * self.terms[b * CHUNK + i]
                for a in range(b, p + 1):
                    moments[a * p + b] += simd.dot(count, self.weighted, self.terms + a * CHUNK)
            account(&self.work, (count + p) * (p * p + 20))
        return 0

    cdef int solve_once(self, double neglected) except -1 nogil:
        """The first pass. Rows that were cut off count as the rounding of a sum `neglected`."""
        cdef System* system = &self.first_pass
        cdef Py_ssize_t p = system.terms, a, j
        cdef double origin
        self.centre()
        self.sum_moments(system.moments, False)
        for j in range(self.tree.d):
            self.weighted[0] = self.stretch[j] / self.tree.scale[j]
            self.coordinates[j] = min(self.weighted[0] * self.weighted[0], 1e100)
        system.size[0] = neglected
        fill_monomials(self.problem.basis, p, self.coordinates, 1, 1, system.size)
        for a in range(p):
            system.size[a] += system.moments[a * p + a]
        for j in range(self.tree.d):
            origin = self.tree.points[j * self.tree.n + self.heaviest]
            self.coordinates[j] = (self.query[j] - origin) * self.stretch[j] - self.mean[j]
            self.coordinates[j] = max(min(self.coordinates[j], 1e70), -1e70)
        system.at_query[0] = 1
        fill_monomials(self.problem.basis, p, self.coordinates, 1, 1, system.at_query)
        solve(system, 1, 1, CLEAR_SHARE, self.problem.max_extrapolation)
        return is_trusted(system.doubt[0])

    cdef int solve_again(self) except -1 nogil:
        """Sum the terms that the first pass made orthogonal, to recover the digits it lost."""
        cdef Py_ssize_t length = self.system.terms * sizeof(double)
        self.sum_moments(self.system.moments, True)
        memcpy(self.system.size, self.first_pass.size, length)
        memcpy(self.system.at_query, self.first_pass.at_query, length)
        orthogonalize(&self.first_pass, 1, 1, self.system.at_query)
        solve(&self.system, 1, 1, LEAST_SHARE, self.problem.max_extrapolation)
        return 0

    cdef double sum_variance(self, System* system, bint refined, double* shares) noexcept nogil:
        """The variance of the fit. Also writes each row's share of it, unless that is NULL."""
        cdef Py_ssize_t chunk, start, count, i, a, row
        cdef double share, variance = 0
        find_influence(system, 1, 1)
        for chunk in range((self.count + CHUNK - 1) // CHUNK):
            start = chunk * CHUNK
            count = min(<Py_ssize_t>CHUNK, self.count - start)
            self.evaluate_terms(start, count, refined)
            memset(self.weighted, 0, count * sizeof(double))
            for a in range(system.terms):
                simd.axpy(count, system.row[a], self.terms + a * CHUNK, self.weighted)
            for i in range(count):
                row, share = self.rows[start + i], self.weights[start + i] * self.weighted[i]
                variance += share * self.problem.noise[row] * share
                if shares:
                    shares[row] = share
        return variance

    cdef int fit(self, Py_ssize_t index, double* shares) except -1 nogil:
        cdef Py_ssize_t m = self.problem.m
        cdef Py_ssize_t left_out = self.problem.left_out[index] if self.problem.left_out else -1
        cdef double radius = self.problem.radii[index], nearest = radius * radius * (1 + 1e-12)
        cdef double* results = self.problem.results + index
        cdef bint trusted
        if self.problem.kernel == GAUSSIAN:
            self.collect(1, nearest + 2 * self.problem.cutoff, left_out)
            self.weigh_gaussian()
            if self.count + (left_out >= 0) == self.tree.n:
                trusted = self.solve_once(0)
            else:
                trusted = self.solve_once(self.problem.neglected)
                if not trusted:
                    self.collect(1, nearest + 2 * FULL_CUTOFF, left_out)
                    self.weigh_gaussian()
                    trusted = self.solve_once(0)
        else:
            self.collect(radius, 1 + 1e-14, left_out)
            self.weigh_compact()
            trusted = self.solve_once(0)
        if self.count == 0:
            return 0
        if not trusted:
            self.solve_again()
        cdef System* system = &self.first_pass if trusted else &self.system
        results[0] = self.problem.y[self.heaviest] + system.fit[0]
        if self.problem.noise:
            results[2 * m] = self.sum_variance(system, not trusted, shares)
            results[m] = system.leverage[0]
        return 0


def fit_block(Problem problem, double[:, ::1] shares, tuple block):
    """Fit the queries from start to stop.

    For the Gaussian kernel the problem's radii are the distances to the nearest row. A window
    with no weight in it keeps its NaN. `shares`, zeros or None, becomes the smoother matrix.
    """
    cdef Neighbourhood neighbourhood = Neighbourhood(problem)
    cdef Py_ssize_t start = block[0], stop = block[1], m = problem.m, i, j
    cdef bint repeated
    with nogil:
        for i in range(start, stop):
            repeated = i > start and shares is None
            for j in range(problem.tree.d):
                repeated = repeated and neighbourhood.query[j] == problem.queries[j * m + i]
                neighbourhood.query[j] = problem.queries[j * m + i]
            if repeated:
                for j in range(3 if problem.noise else 1):
                    problem.results[j * m + i] = problem.results[j * m + i - 1]
            else:
                neighbourhood.fit(i, NULL if shares is None else &shares[i, 0])
