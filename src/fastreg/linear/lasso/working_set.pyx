"""The few features that a solver works on, and what is known about all the others.

The problem is |y - A w|^2 / 2 plus a penalty. A feature's correlation is its entry of
A'(y - A w). Outside the set w is zero, and only an upper bound on the correlation is kept.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

from fastreg._core.interrupts cimport account
from fastreg._core.selection cimport kth_smallest
from fastreg._core.vector cimport simd
from fastreg.linear.lasso.penalty cimport pull

import numpy as np

cdef double WEAK_SHARE = 0.8


cdef class WorkingSet:
    """A feature whose entry of `square`, the diagonal of A'A, is zero is never admitted."""

    def __init__(self, xy, square, double yy):
        self.n_features = len(xy)
        self.xy, self.square, self.norm, self.yy = xy, square, np.sqrt(square), yy
        cdef Py_ssize_t[:, ::1] numbers = np.empty((2, self.n_features), np.intp)
        cdef double[:, ::1] vectors = np.empty((5, self.n_features))
        self.slot, self.feature = numbers[0], numbers[1]
        self.w, self.correlation = vectors[0], vectors[1]
        self.bound, self.scores, self.shuffled = vectors[2], vectors[3], vectors[4]
        self.slot[:] = -1
        self.gram = np.empty((0, 0))
        self.measure()

    def start_from(self, const double[::1] coef):
        """Make `coef` the current point of an empty set."""
        cdef Py_ssize_t j
        for j in range(self.n_features):
            if coef[j] != 0 and self.square[j] > 0:
                self.admit(j)
                self.w[self.size - 1] = coef[j]
        self.load(0)

    cdef int spend(self, double work) except -1 nogil:
        """Count work, in multiply-adds, and look for Ctrl-C now and then."""
        return account(&self.work, <Py_ssize_t>work)

    cdef Py_ssize_t support_size(self) noexcept nogil:
        cdef Py_ssize_t s, count = 0
        for s in range(self.size):
            count += self.w[s] != 0
        return count

    cdef void admit(self, Py_ssize_t j) noexcept nogil:
        self.slot[j], self.feature[self.size], self.w[self.size] = self.size, j, 0
        self.size += 1

    cdef Py_ssize_t count_violators(self, const Penalty* penalty) noexcept nogil:
        """How many outsiders may break their optimality condition by more than rounding."""
        cdef Py_ssize_t j, count = 0
        for j in range(self.n_features):
            count += (self.slot[j] < 0) & (
                self.bound[j] > penalty.l1 * penalty.l1_factor[j] + self.rounding * self.norm[j]
            )
        return count

    cdef double admit_strongest(self, const Penalty* penalty, Py_ssize_t limit) except -1 nogil:
        """Admit up to `limit` outsiders that are near their penalty or beyond it.

        Returns the l1 at which the weakest of them would enter, or 0 if none was turned away.
        """
        cdef Py_ssize_t j, k, first = self.size, count = 0
        cdef Py_ssize_t* candidates = &self.feature[0] + first
        cdef double cutoff = 0, level = near_share() * penalty.l1, excess
        for j in range(self.n_features):
            excess = self.bound[j] - self.rounding * self.norm[j]
            if excess > level * penalty.l1_factor[j] and self.slot[j] < 0:
                candidates[count], self.scores[count] = j, excess / penalty.l1_factor[j]
                count += 1
        if count > limit:
            memcpy(&self.shuffled[0], &self.scores[0], count * sizeof(double))
            cutoff = kth_smallest(&self.shuffled[0], count, count - limit)
        for k in range(count):
            if self.scores[k] >= cutoff and self.size - first < 2 * limit:  # ties may exceed it
                self.admit(candidates[k])
        self.load(first)
        return cutoff

    cdef void evict_weak(self, const Penalty* penalty, bint just_bounded) noexcept nogil:
        """Drop members at zero that are far from entering, once they weigh on the rest.

        `just_bounded` says that w is as it was at the last `bound_outsiders`.
        """
        # A member that has no row of the Gram matrix yet is cheap to drop and costly to keep.
        cdef double level = penalty.l1 * (WEAK_SHARE if self.gram_size else near_share())
        cdef Py_ssize_t s, t, j, last
        if 8 * self.size <= 9 * self.support_size() + 128 or not self.can_evict():
            return
        for s in range(self.size - 1, -1, -1):
            j = self.feature[s]
            if self.w[s] != 0 or (
                pull(self.correlation[s], penalty.positive)
                >= level * penalty.l1_factor[j]
            ):
                continue
            self.bound[j] = (
                pull(self.correlation[s], penalty.positive) if just_bounded else INFINITY
            )
            self.size = last = self.size - 1
            self.feature[s], self.w[s] = self.feature[last], self.w[last]
            self.correlation[s] = self.correlation[last]
            self.slot[self.feature[s]] = s
            self.slot[j] = -1
            if s < last:
                self.move(last, s)
            if self.gram_size:
                self.gram_size = last
                if s < last:
                    memcpy(&self.gram[s, 0], &self.gram[last, 0], last * sizeof(double))
                    self.gram[s, s] = self.gram[last, last]
                    for t in range(last):
                        self.gram[t, s] = self.gram[s, t]

    cdef int complete_gram(self) except -1 nogil:
        """Extend the Gram matrix to the newest members, and find their correlations."""
        cdef Py_ssize_t s, t, first = self.gram_size
        if first == self.size:
            return 0
        if self.size > self.gram.shape[0]:
            with gil:
                self.gram = grown_square(self.gram, first, self.size, self.n_features)
        self.fill_gram(first)
        self.gram_size = self.size
        for t in range(self.size):
            for s in range(max(first, t + 1), self.size):
                self.gram[t, s] = self.gram[s, t]
        for s in range(first, self.size):
            self.correlation[s] = (
                self.xy[self.feature[s]] - simd.dot(self.size, &self.gram[s, 0], &self.w[0])
            )
        return 0

    cdef int correlate(self) except -1 nogil:
        """Recompute the members' correlations from the Gram matrix."""
        cdef Py_ssize_t s
        for s in range(self.size):
            self.correlation[s] = self.xy[self.feature[s]]
        for s in range(self.size):
            if self.w[s] != 0:
                simd.axpy(self.size, -self.w[s], &self.gram[s, 0], &self.correlation[0])
        return self.spend(<double>self.size * self.size)

    cdef void measure(self) noexcept nogil:
        """Set `rss`, and `rounding`: the error of a correlation per unit of its column's norm."""
        cdef Py_ssize_t s, j
        cdef double explained = 0, magnitude = sqrt(self.yy)
        for s in range(self.size):
            j = self.feature[s]
            explained += self.w[s] * (self.xy[j] + self.correlation[s])
            magnitude += fabs(self.w[s]) * self.norm[j]
        self.rss = max(self.yy - explained, 0.0)
        self.rounding = 8 * DBL_EPSILON * magnitude

    cdef int load(self, Py_ssize_t first) except -1 nogil:
        """Fetch whatever is kept for the slots from `first` on."""
        return 0

    cdef bint can_evict(self) noexcept nogil:
        return True

    cdef void move(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        """Move what `load` fetched to another slot."""

    cdef int fill_gram(self, Py_ssize_t first) except -1 nogil:
        """Fill the rows from `first` on, up to the diagonal."""
        raise NotImplementedError

    cdef int bound_outsiders(self, const Penalty* penalty) except -1 nogil:
        """Update `bound` for the current w, tightly wherever it is near the penalty."""
        raise NotImplementedError


def grown_square(matrix, used, needed, limit):
    """A larger square matrix that keeps the leading `used` rows and columns."""
    # An odd number of cache lines a row keeps a column from landing on a single cache set.
    side = min(max(needed + needed // 2, 64), limit) // 16 * 16 + 24
    grown = np.empty((side, side))
    if used:
        grown[:used, :used] = matrix[:used, :used]
    return grown


cdef class GramWorkingSet(WorkingSet):
    """For a problem given by all of A'A, A'y and y'y."""

    cdef const double[:, :] products

    def __init__(self, products, xy, square, yy):
        WorkingSet.__init__(self, xy, square, yy)
        assert products.strides[1] == 8 or len(products) == 1
        self.products = products

    cdef int fill_gram(self, Py_ssize_t first) except -1 nogil:
        cdef Py_ssize_t s, t
        for s in range(first, self.size):
            for t in range(s + 1):
                self.gram[s, t] = self.products[self.feature[s], self.feature[t]]
        return 0

    cdef int bound_outsiders(self, const Penalty* penalty) except -1 nogil:
        cdef Py_ssize_t s, j, p = self.n_features
        if self.size == p:
            return 0
        memcpy(&self.bound[0], &self.xy[0], p * sizeof(double))
        for s in range(self.size):
            if self.w[s] != 0:
                simd.axpy(p, -self.w[s], &self.products[self.feature[s], 0], &self.bound[0])
        for j in range(p):
            self.bound[j] = pull(self.bound[j], penalty.positive) if self.square[j] > 0 else 0
        return self.spend(<double>self.size * p)
