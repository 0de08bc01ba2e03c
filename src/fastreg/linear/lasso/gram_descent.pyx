"""The optimum over a working set, from its Gram matrix.

Coordinate descent finds the signs. With the signs fixed the objective is quadratic, so one solve
on the support finishes what would take descent thousands of sweeps.
"""

from libc.math cimport fabs

from fastreg._core.vector cimport simd
from fastreg.linear.lasso.penalty cimport coordinate_minimum, slope

import numpy as np

cdef enum:
    MAX_EXACT_STEPS = 100
    MAX_SWEEPS_FOR_SIGNS = 40
    ROUGH_SWEEPS = 6
    FEWEST_SWEEPS = 16
    SUPPORT_PER_SWEEP = 12  # factoring costs a sweep for this many features

# Added to the diagonal, as a share of it, so that a singular support factors too. The step then
# runs along the null space until a coefficient reaches zero. It only shortens steps, and so
# does not move the optimum.
cdef double DAMPING = 2e-14


cdef class GramDescent:
    def __init__(self, WorkingSet members):
        self.members, self.factor, self.damping = members, Factor(members), DAMPING
        self.half_solved, self.direction = np.empty((2, members.n_features))

    cdef int approach(self, const Penalty* penalty) except -1 nogil:
        """Get close enough to the optimum to tell which outsiders matter."""
        for _ in range(ROUGH_SWEEPS):
            self.sweep(penalty, False)
        self.factor.truncate(0)
        return 0

    cdef bint sweep_to(self, const Penalty* penalty, double accuracy) except -1 nogil:
        """Sweep until no slope exceeds this share of its penalty, if that beats a new factor.

        The factor is lost whenever the L2 penalty changes, as at each point of a path.
        """
        cdef Py_ssize_t budget = self.members.support_size() // SUPPORT_PER_SWEEP
        if penalty.l2 == self.factored_l2 or budget <= max(self.failed_budget, FEWEST_SWEEPS):
            return False
        for _ in range(budget):
            self.sweep(penalty, False)
            if self.slopes_are_within(penalty, accuracy):
                return True
        self.failed_budget = budget + budget // 2
        return False

    cdef bint slopes_are_within(self, const Penalty* penalty, double accuracy) noexcept nogil:
        cdef Py_ssize_t s, j
        cdef double w
        for s in range(self.members.size):
            j, w = self.members.feature[s], self.members.w[s]
            if fabs(slope(penalty, j, w, self.members.correlation[s])) > accuracy * (
                penalty.l1 * penalty.l1_factor[j] + penalty.l2 * penalty.l2_factor[j] * fabs(w)
            ):
                return False
        return True

    cdef int solve(self, const Penalty* penalty) except -1 nogil:
        cdef Py_ssize_t flips, few
        cdef bint optimal
        for _ in range(MAX_EXACT_STEPS):
            self.members.measure()
            optimal = self.support_is_optimal(penalty)
            if optimal or self.factor.size == 0:
                flips = self.sweep(penalty, optimal)
                if optimal and flips == 0:
                    break
                # Each sign that is still wrong costs the exact step about half a sweep.
                few = 4 + self.members.size // 64
                for _ in range(MAX_SWEEPS_FOR_SIGNS):
                    if flips <= few:
                        break
                    flips = self.sweep(penalty, False)
            self.exact_step(penalty)
        return 0

    cdef Py_ssize_t sweep(self, const Penalty* penalty, bint zeros_only) except -1 nogil:
        """Minimise over each member in turn. Returns how many changed their sign."""
        cdef Py_ssize_t s, j, flips = 0, moved = 0, size = self.members.size
        cdef double* w = &self.members.w[0]
        cdef double* correlation = &self.members.correlation[0]
        cdef double best
        for s in range(size):
            j = self.members.feature[s]
            if w[s] == 0:
                if (
                    fabs(slope(penalty, j, 0, correlation[s]))
                    <= self.members.rounding * self.members.norm[j]
                ):
                    continue
            elif zeros_only:
                continue
            best = coordinate_minimum(penalty, j, w[s], correlation[s], self.members.gram[s, s])
            simd.axpy(size, w[s] - best, &self.members.gram[s, 0], correlation)
            flips += (best > 0) != (w[s] > 0) or (best < 0) != (w[s] < 0)
            moved += 1
            w[s] = best
        self.members.spend(<double>(moved + 1) * size)
        return flips

    cdef bint support_is_optimal(self, const Penalty* penalty) noexcept nogil:
        cdef Py_ssize_t s, j
        for s in range(self.members.size):
            j = self.members.feature[s]
            if self.members.w[s] != 0 and (
                fabs(slope(penalty, j, self.members.w[s], self.members.correlation[s]))
                > self.members.rounding * self.members.norm[j]
            ):
                return False
        return True

    cdef int factor_support(self, const Penalty* penalty) except -1 nogil:
        """Bring the factor in line with the non-zero coefficients."""
        cdef Py_ssize_t a, s, count
        if penalty.l2 != self.factored_l2:
            self.factored_l2 = penalty.l2
            self.factor.truncate(0)
        for a in range(self.factor.size - 1, -1, -1):
            s = self.members.slot[self.factor.feature[a]]
            if s < 0 or self.members.w[s] == 0:
                self.factor.remove(a, NULL)
        while True:
            count = 0
            for s in range(self.members.size):
                if self.members.w[s] != 0 and not self.factor.holds[self.members.feature[s]]:
                    self.factor.feature[self.factor.size + count] = self.members.feature[s]
                    count += 1
            if self.factor.extend(count, penalty.l2, penalty.l2_factor, self.damping):
                return 0
            if self.damping > 1:
                raise ValueError("The Gram matrix of X is not positive semi-definite.")
            self.damping *= 20
            self.factor.truncate(0)

    cdef int exact_step(self, const Penalty* penalty) except -1 nogil:
        """Minimise over the support, dropping each coefficient that reaches zero on the way."""
        cdef double* w = &self.members.w[0]
        cdef double* half_solved = &self.half_solved[0]
        cdef double* direction = &self.direction[0]
        cdef Py_ssize_t a, s, j, blocking
        cdef double length
        self.factor_support(penalty)
        for a in range(self.factor.size):
            j = self.factor.feature[a]
            s = self.members.slot[j]
            half_solved[a] = slope(penalty, j, w[s], self.members.correlation[s])
        self.factor.solve_lower(half_solved)
        while True:
            for a in range(self.factor.size):
                direction[a] = half_solved[a]
            self.factor.solve_upper(direction)
            length, blocking = 1, -1
            for a in range(self.factor.size):
                j = self.factor.feature[a]
                s = self.members.slot[j]
                if (
                    (w[s] > 0) != (direction[a] > 0)
                    and fabs(w[s]) < length * fabs(direction[a])
                    and (penalty.positive or penalty.l1 * penalty.l1_factor[j] > 0)
                ):
                    length, blocking = -w[s] / direction[a], a
            for a in range(self.factor.size):
                s = self.members.slot[self.factor.feature[a]]
                w[s] = 0 if a == blocking else w[s] + length * direction[a]
                if penalty.positive:
                    w[s] = max(w[s], 0.0)
                half_solved[a] *= 1 - length
            if blocking < 0:
                return self.members.correlate()
            self.factor.remove(blocking, half_solved)
