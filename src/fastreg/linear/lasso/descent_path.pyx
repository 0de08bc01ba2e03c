"""The elastic net along a sequence of penalties, each solved from the last one's optimum.

Each round bounds the correlations of all features, admits the strongest violators to the working
set, and minimises over that set.
"""

from libc.math cimport INFINITY, fabs, log

from fastreg._core.buffers cimport first_item, values
from fastreg.linear.lasso.certificate cimport Certificate, certify
from fastreg.linear.lasso.columns cimport ColumnWorkingSet
from fastreg.linear.lasso.gram_descent cimport GramDescent
from fastreg.linear.lasso.penalty cimport Penalty, penalty_value
from fastreg.linear.lasso.record cimport PathRecord
from fastreg.linear.lasso.residual_descent cimport ResidualDescent
from fastreg.linear.lasso.working_set cimport MAX_GRAM_SIZE, WorkingSet

from numpy import empty, intp

# Stands in for an infinite penalty, whose product with a zero factor would be NaN.
PROHIBITIVE = 1e305

cdef enum:
    MIN_ADMITTED = 32
    ROUGH_SWEEPS = 3
    SWEEPS_PER_CYCLE = 8
    CYCLES_PER_ROUND = 4
    MAX_IDLE_ROUNDS = 5

cdef double NEGLIGIBLE_WORK = 1e6
# While violators are turned away, the L1 penalty is lowered in rungs of at least this ratio.
cdef double RUNG = 0.7


cdef class DescentPath:
    cdef WorkingSet members
    cdef ColumnWorkingSet columns  # the same object, unless there is only a Gram matrix
    cdef GramDescent gram_descent
    cdef ResidualDescent residual_descent
    cdef const double[::1] l1_factor, l2_factor
    cdef Penalty penalty
    cdef Certificate certificate
    cdef double tol
    cdef double sweeps_needed  # to solve one point without a Gram matrix, as last estimated
    cdef Py_ssize_t max_rounds, points_left
    cdef bint use_gram, is_path

    def __init__(self, WorkingSet members, l1_factor, l2_factor, positive, tol, max_rounds):
        self.members, self.gram_descent = members, GramDescent(members)
        if isinstance(members, ColumnWorkingSet):
            self.columns, self.residual_descent = members, ResidualDescent(members)
        self.l1_factor, self.l2_factor = l1_factor, l2_factor
        self.penalty = Penalty(0, 0, &self.l1_factor[0], &self.l2_factor[0], positive)
        self.tol, self.max_rounds, self.use_gram = tol, max_rounds, True
        self.sweeps_needed = 2 * SWEEPS_PER_CYCLE

    def run(self, const double[:] alphas, double l1_ratio, double weight, double unit, tick):
        """Returns the record, and for each point its gap, rounds and whether it met `tol`.

        The rows have this total `weight`, and the working set measures y in `unit`s.
        """
        cdef Py_ssize_t k, count = alphas.shape[0]
        cdef PathRecord record = PathRecord()
        results = empty(count), empty(count, intp), empty(count, bool)
        cdef double* gaps = values(results[0])
        cdef Py_ssize_t* rounds = <Py_ssize_t*>first_item(results[1], sizeof(Py_ssize_t))
        cdef char* converged = <char*>first_item(results[2], 1)
        cdef double most = PROHIBITIVE
        self.is_path = count > 1
        with nogil:
            for k in range(count):
                self.penalty.l1 = min(alphas[k] * l1_ratio * weight / unit, most)
                self.penalty.l2 = min(alphas[k] * (1 - l1_ratio) * weight, most)
                self.points_left = count - k
                rounds[k] = self.solve()
                gaps[k] = self.certificate.gap * (unit * unit / weight)
                converged[k] = self.certificate.within_tol != 0
                record.append(self.members)
                if tick is not None:
                    with gil:
                        tick()
        return record, *results

    cdef Py_ssize_t solve(self) except -1 nogil:
        cdef Py_ssize_t rounds = 0, idle = 0
        cdef double value, best_value = INFINITY, best_gap = INFINITY, cutoff
        cdef Penalty rung = self.penalty
        rung.l1 = INFINITY
        if self.members.size:
            self.minimise(&self.penalty, True)
            rounds = 1
        while True:
            self.members.measure()
            self.members.bound_outsiders(&self.penalty)
            self.certificate = certify(self.members, &self.penalty, self.tol)
            if self.is_finished() or rounds >= self.max_rounds:
                break
            value = self.objective()
            if self.certificate.violators or value < best_value or self.certificate.gap < best_gap:
                best_value, best_gap = min(value, best_value), min(self.certificate.gap, best_gap)
                idle = 0
            elif idle == MAX_IDLE_ROUNDS:
                break
            idle += 1
            cutoff = self.renew_members(&rung if self.is_above(rung.l1) else &self.penalty)
            rung.l1 = RUNG * min(rung.l1, cutoff)
            rounds += 1
            if self.is_above(rung.l1) and rounds < self.max_rounds:
                self.approach(&rung)
            else:
                self.minimise(&self.penalty, self.certificate.violators > 0)
        return max(rounds, 1)

    cdef bint is_above(self, double rung) noexcept nogil:
        return self.penalty.l1 < rung < INFINITY

    cdef bint is_finished(self) noexcept nogil:
        # With a Gram matrix the exact optimum costs little more than a rough one.
        return self.certificate.within_tol and not (self.use_gram and self.certificate.violators)

    cdef double objective(self) noexcept nogil:
        cdef Py_ssize_t s
        cdef double value = 0.5 * self.members.rss
        for s in range(self.members.size):
            value += penalty_value(&self.penalty, self.members.feature[s], self.members.w[s])
        return value

    cdef double renew_members(self, const Penalty* solved) except -1 nogil:
        if not self.certificate.violators:
            return 0
        cdef Py_ssize_t support = self.members.support_size()
        # While nearly every newcomer stays, larger steps save rounds and waste nothing.
        cdef bint most_stayed = 5 * support >= 4 * self.members.size
        self.members.evict_weak(solved, True)
        return self.members.admit_strongest(
            &self.penalty, MIN_ADMITTED + (2 * support if most_stayed else support // 2)
        )

    cdef bint gram_pays(self) noexcept nogil:
        """Whether what is missing of the Gram matrix should cost less than going on without."""
        if self.columns is None:
            return True
        cdef double size = self.members.size, sweep = self.columns.sweep_cost()
        cdef double missing = 1 - (<double>self.members.gram_size / size) ** 2
        if size > MAX_GRAM_SIZE or size * size > 4 * sweep + NEGLIGIBLE_WORK:
            return False
        return missing * self.columns.gram_cost() + size * size * size / 48 < (
            NEGLIGIBLE_WORK + sweep * self.sweeps_needed * self.points_left
        )

    cdef int choose_descent(self) except -1 nogil:
        cdef bint had_gram = self.use_gram
        self.use_gram = self.members.size == 0 or self.gram_pays()
        if self.use_gram:
            return self.members.complete_gram()
        if had_gram:
            self.members.gram_size = 0
            self.gram_descent.factor.truncate(0)
            self.columns.update_state()
        return 0

    cdef int approach(self, const Penalty* penalty) except -1 nogil:
        self.choose_descent()
        if self.use_gram:
            return self.gram_descent.approach(penalty)
        self.residual_descent.cycle(penalty, 0.1, ROUGH_SWEEPS)
        return self.columns.correlate_with_state()

    cdef int minimise(self, const Penalty* penalty, bint may_grow) except -1 nogil:
        self.choose_descent()
        if not self.use_gram and self.descend(penalty, may_grow):
            self.members.evict_weak(penalty, False)
            self.choose_descent()
        if not self.use_gram or (
            self.is_path and may_grow and self.gram_descent.sweep_to(penalty, self.accuracy() / 4)
        ):
            return 0
        return self.gram_descent.solve(penalty)

    cdef bint descend(self, const Penalty* penalty, bint may_grow) except -1 nogil:
        """Work on the residual. Returns True on finding that a Gram matrix would be quicker."""
        cdef double needed = self.accuracy(), rough = needed / 4, ahead
        cdef bint too_slow = False
        if may_grow:  # the more outsiders are waiting, the less a precise answer is worth
            rough = max(needed, 0.1 * self.certificate.violators / self.members.size)
        for _ in range(CYCLES_PER_ROUND):
            if self.residual_descent.cycle(penalty, rough, SWEEPS_PER_CYCLE):
                break
            ahead = log(max(needed, 1e-15) / self.residual_descent.worst) / log(
                min(self.residual_descent.rate, 0.99)
            )
            self.sweeps_needed = max(ahead, self.sweeps_needed + 1)
            too_slow = self.gram_pays()
            if too_slow:
                break
        self.columns.correlate_with_state()
        return too_slow

    cdef double accuracy(self) noexcept nogil:
        """The relative slope to aim for. The gap is about that times the penalty's value."""
        cdef Py_ssize_t s
        cdef double total = 0
        for s in range(self.members.size):
            total += fabs(self.members.w[s]) * self.l1_factor[self.members.feature[s]]
        return self.tol * min(self.members.yy / (self.penalty.l1 * total), 100.0)
