"""Least angle regression: the lasso's whole piecewise linear path, knot by knot.

While the active set stays the same, lowering the penalty by t moves the active coefficients by
t * direction, where Gram * direction = signs, and lowers each correlation by t * rate. A knot is
where a correlation meets the penalty or, for the lasso, a coefficient reaches zero.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs
from libc.string cimport memcpy, memmove

from fastreg._core.vector cimport simd
from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.factor cimport Factor
from fastreg.linear.lasso.penalty cimport Penalty, pull
from fastreg.linear.lasso.record cimport PathRecord
from fastreg.linear.lasso.working_set cimport WorkingSet

import numpy as np

cdef enum:
    ADMITTED = 48

cdef double TIED = 1e-12  # events this close together, relative to the penalty, are simultaneous
cdef double DEPENDENT = 1e-13  # the least share of its square that an entering column must keep
cdef double CANCELLATION = 1e-10

cdef struct Event:
    double step  # by which the penalty falls until then
    Py_ssize_t feature  # -1 for the end of the path
    double sign  # with which the feature enters, or 0 if it leaves


cdef class Homotopy:
    cdef WorkingSet members
    cdef Factor factor
    cdef PathRecord record
    cdef Penalty penalty
    cdef const double[::1] ones
    cdef double[::1] sign, half_solved, direction  # by position in the factor
    cdef double[::1] rate, saved_w, saved_correlation  # by slot
    cdef Py_ssize_t[::1] dependent_at  # by feature: the value of `departures` when it was refused
    cdef Py_ssize_t departures, max_rank
    cdef bint lasso, screening

    def __init__(self, WorkingSet members, bint lasso, bint positive, Py_ssize_t max_rank):
        p = members.n_features
        self.members, self.factor, self.record = members, Factor(members), PathRecord()
        self.lasso, self.max_rank, self.ones = lasso, max_rank, np.ones(p)
        self.penalty = Penalty(0, 0, &self.ones[0], &self.ones[0], positive)
        self.sign, self.half_solved, self.direction = np.empty((3, p))
        self.rate, self.saved_w, self.saved_correlation = np.empty((3, p))
        self.dependent_at = np.full(p, -1, np.intp)
        self.screening = isinstance(members, ColumnWorkingSet)

    def run(self, double l1_min, Py_ssize_t max_steps):
        """Returns the record, the penalty at each knot, and the active features in order."""
        cdef Py_ssize_t j, tied_events = 0
        cdef Event event
        cdef double[::1] knots = np.empty(64)
        with nogil:
            self.members.bound_outsiders(&self.penalty)
            self.penalty.l1 = l1_min
            for j in range(self.members.n_features):
                self.penalty.l1 = max(self.penalty.l1, self.members.bound[j])
                if not self.screening and self.members.square[j] > 0:
                    self.members.admit(j)
            self.members.complete_gram()
            knots[0] = self.penalty.l1
            self.record.append(self.members)
            while self.penalty.l1 > l1_min and self.record.n_points <= max_steps:
                self.advance(l1_min, &event)
                tied_events = tied_events + 1 if event.step == 0 else 0
                if tied_events > 100 * self.members.size:
                    break  # only rounding can make the least-index rule cycle
                if event.sign == 0 and event.feature >= 0:
                    self.leave(event.feature)
                if event.step > 0:
                    if self.record.n_points == knots.shape[0]:
                        with gil:
                            knots = np.resize(knots, 2 * knots.shape[0])
                    knots[self.record.n_points] = self.penalty.l1
                    self.record.append(self.members)
                if event.sign != 0 and self.record.n_points <= max_steps:
                    self.enter(event.feature, event.sign)
        active = np.asarray(self.factor.feature)[:self.factor.size].tolist()
        return self.record, np.array(knots[:self.record.n_points]), active

    cdef int advance(self, double l1_min, Event* event) except -1 nogil:
        """Move to the next knot. If an outsider would have come first, admit it and try again."""
        cdef Py_ssize_t a, size
        cdef double l1 = self.penalty.l1
        memcpy(&self.direction[0], &self.half_solved[0], self.factor.size * sizeof(double))
        self.factor.solve_upper(&self.direction[0])
        while True:
            self.find_rates()
            event[0], size = self.next_event(l1 - l1_min), self.members.size
            if event.step == 0:
                return 0
            memcpy(&self.saved_w[0], &self.members.w[0], size * sizeof(double))
            memcpy(&self.saved_correlation[0], &self.members.correlation[0], size * sizeof(double))
            for a in range(self.factor.size):
                self.members.w[self.slot_at(a)] += event.step * self.direction[a]
            simd.axpy(size, -event.step, &self.rate[0], &self.members.correlation[0])
            self.penalty.l1 = l1 - event.step if event.feature >= 0 else l1_min
            self.members.measure()
            if not self.screening:
                return 0
            self.members.bound_outsiders(&self.penalty)
            if self.members.count_violators(&self.penalty) == 0:
                self.members.evict_weak(&self.penalty, True)
                return 0
            self.members.admit_strongest(&self.penalty, ADMITTED)
            memcpy(&self.members.w[0], &self.saved_w[0], size * sizeof(double))
            memcpy(&self.members.correlation[0], &self.saved_correlation[0], size * sizeof(double))
            self.members.complete_gram()
            self.penalty.l1 = l1

    cdef inline Py_ssize_t slot_at(self, Py_ssize_t position) noexcept nogil:
        return self.members.slot[self.factor.feature[position]]

    cdef int find_rates(self) except -1 nogil:
        cdef Py_ssize_t a, s, size = self.members.size
        for s in range(size):
            self.rate[s] = 0
        for a in range(self.factor.size):
            simd.axpy(
                size, self.direction[a], &self.members.gram[self.slot_at(a), 0], &self.rate[0]
            )
        return self.members.spend(2.0 * size * (self.factor.size + 1))

    cdef Event next_event(self, double remaining) noexcept nogil:
        cdef Event first = Event(remaining, -1, 0)
        cdef Py_ssize_t a, s, j
        cdef double l1 = self.penalty.l1, noise = self.members.rounding, at_zero, sign, closing
        for a in range(self.factor.size):
            j = self.factor.feature[a]
            noise += 8 * DBL_EPSILON * l1 * fabs(self.direction[a]) * self.members.norm[j]
            if self.lasso and self.sign[a] * self.direction[a] < 0:
                self.consider(&first, -self.members.w[self.slot_at(a)] / self.direction[a], j, 0)
        if self.factor.size >= self.max_rank:
            return first
        for s in range(self.members.size):
            j = self.members.feature[s]
            if self.factor.holds[j] or self.dependent_at[j] == self.departures:
                continue
            # Only a feature that would keep some correlation at zero penalty ever enters.
            at_zero = self.members.correlation[s] - l1 * self.rate[s]
            if pull(at_zero, self.penalty.positive) > (
                noise * self.members.norm[j] + CANCELLATION * l1 * fabs(self.rate[s])
            ):
                sign = copysign(1.0, at_zero)
                closing = 1 - sign * self.rate[s]
                self.consider(
                    &first,
                    (l1 - sign * self.members.correlation[s]) / closing if closing > 0 else 0,
                    j, sign,
                )
        return first

    cdef inline void consider(
        self, Event* first, double step, Py_ssize_t j, double sign
    ) noexcept nogil:
        """Ties go to the lowest feature, a rule that cannot cycle (Murty, 1974)."""
        if step <= TIED * self.penalty.l1:
            step = 0
        if step < first.step or (step == first.step and j < first.feature):
            first[0] = Event(step, j, sign)

    cdef int enter(self, Py_ssize_t j, double sign) except -1 nogil:
        cdef Py_ssize_t a, k = self.factor.size
        self.factor.feature[k] = j
        if (
            not self.factor.extend(1, 0, &self.ones[0], 0)
            or self.factor.R[k, k] * self.factor.R[k, k] <= DEPENDENT * self.members.square[j]
        ):
            self.factor.truncate(k)
            self.dependent_at[j] = self.departures
            return 0
        self.sign[k] = sign
        for a in range(k):
            sign -= self.factor.R[a, k] * self.half_solved[a]
        self.half_solved[k] = sign / self.factor.R[k, k]
        return 0

    cdef int leave(self, Py_ssize_t j) except -1 nogil:
        cdef Py_ssize_t a = 0
        while self.factor.feature[a] != j:
            a += 1
        self.members.w[self.members.slot[j]] = 0
        self.factor.remove(a, &self.half_solved[0])
        memmove(&self.sign[a], &self.sign[a] + 1, (self.factor.size - a) * sizeof(double))
        self.departures += 1
        return 0
