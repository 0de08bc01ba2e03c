"""The Levenberg-Marquardt loop, as a trust-region method, over a batch of fits."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite

from fastreg._core.buffers cimport address
from fastreg._core.vector cimport simd
from fastreg.optimize.batch cimport Batch
from fastreg.optimize.buffers cimport copy, new_vector, real_array
from fastreg.optimize.convergence cimport (
    Accuracy,
    Status,
    Tolerances,
    blur,
    judge_standstill,
    measure_accuracy,
    meets_gtol,
    meets_xtol,
)
from fastreg.optimize.damping cimport (
    Workspace,
    correct_step,
    gauss_newton_step,
    natural_scale,
    scaled_length,
    trust_region_step,
)
from fastreg.optimize.fit cimport CORRECT, DIFFERENTIATE, DONE, FINISH, RETREAT, STEP, Fit, Request
from fastreg.optimize.jacobian cimport differentiate
from fastreg.optimize.models cimport Model
from fastreg.optimize.triangle cimport factorise, has_full_rank, length

from fastreg._core.threads import check_interrupt

# Below this many multiplications a round, releasing the GIL costs more than it gives.
cdef Py_ssize_t SMALL_WORK = 50_000
cdef Py_ssize_t MAX_RETREATS = 10


@cython.final
cdef class LevenbergMarquardt:
    """Runs the fits of `batch` to their end.

    `limits` are on all evaluations of a fit and on those at trial points. With `final_jacobian`
    the Jacobian is taken again after the last, tiny step. `observer(x, **fields)` is called after
    each step of a single fit, and stops it by returning true.
    """

    cdef Model model
    cdef Batch batch
    cdef Workspace* work
    cdef Tolerances tolerances
    cdef Py_ssize_t max_evaluations, max_trials
    cdef bint automatic, central, final_jacobian
    cdef object observer

    def __init__(
        self, Model model not None, Batch batch not None, tuple tolerances, tuple limits,
        bint central=False, bint final_jacobian=False, observer=None,
    ):
        self.model, self.batch, self.work, self.observer = model, batch, &batch.work, observer
        ftol, xtol, gtol, minpack = tolerances
        self.tolerances = Tolerances(ftol, xtol, gtol, minpack)
        self.automatic = self.tolerances.ftol < 0 and self.tolerances.xtol < 0 and gtol <= 0
        self.max_evaluations, self.max_trials = limits
        self.central = central or model.derivative is not None
        self.final_jacobian = final_jacobian

    def run(self, first):
        """`first` holds the model's values at the starts, a row a fit."""
        cdef Batch batch = self.batch
        cdef Py_ssize_t k
        first = real_array(first, "The function")
        cdef const double* values = address(first)
        for k in range(batch.count):
            self.begin(batch.fits + k, values + k * batch.m)
        if batch.count * batch.m * batch.n * batch.n < SMALL_WORK:
            while self.advance():
                pass
            return
        cdef bint running = True
        while running:
            check_interrupt()
            with nogil:
                running = self.advance()

    cdef int advance(self) except -1 nogil:
        """Take every unfinished fit through one trial. False if there is none."""
        cdef Fit** chosen = self.batch.lists
        cdef Fit* fit
        cdef Py_ssize_t k, count = 0
        for k in range(self.batch.count):
            if self.batch.fits[k].phase == DIFFERENTIATE:
                chosen[count], count = self.batch.fits + k, count + 1
        differentiate(self.model, chosen, count, chosen + self.batch.count)
        count = 0
        cdef bint running = False
        for k in range(self.batch.count):
            fit = self.batch.fits + k
            running |= fit.phase != DONE
            if fit.phase == DIFFERENTIATE:
                self.linearise(fit)
            elif fit.phase == STEP:
                gauss_newton_step(fit, self.work)
            if fit.phase == STEP or fit.phase == FINISH:
                trust_region_step(fit, self.work)
            if STEP <= fit.phase <= FINISH and self.request_trial(fit):
                chosen[count], count = fit, count + 1
        self.model.evaluate(chosen, count)
        for k in range(count):
            self.judge_trial(chosen[k])
        return running

    cdef int begin(self, Fit* fit, const double* values) except -1:
        fit.request = Request(fit.request.point, fit.values, NULL, 1)
        self.model.deliver(fit, values)
        fit.trials, fit.central, fit.radius = 1, self.central, INFINITY
        fit.precision, fit.points = self.model.precision, self.model.count_points(fit)
        fit.misfit = self.measure(fit, fit.values)
        fit.level = length(fit.m, fit.values)
        fit.height = fit.level or fit.misfit
        if not isfinite(fit.misfit + fit.height):
            self.stop(fit, Status.BAD_START)
        return 0

    cdef void subtract_target(self, Fit* fit, const double* values, double* out) noexcept nogil:
        cdef const double* target = fit.target
        cdef Py_ssize_t i
        for i in range(fit.m):
            out[i] = values[i] - target[i] if target else values[i]

    cdef double measure(self, Fit* fit, const double* values) except? -1 nogil:
        """The misfit of these values. Their residuals are left in `work.columns`."""
        self.subtract_target(fit, values, self.work.columns)
        if self.model.loss is None:
            return length(fit.m, self.work.columns)
        with gil:
            return self.model.robust_misfit(self.work.columns)

    cdef void stop(self, Fit* fit, Status status) noexcept nogil:
        fit.status, fit.phase = status, DONE
        if self.final_jacobian and status < Status.BAD_START and fit.jacobians:
            if differs(fit.n, fit.x, fit.origin):
                fit.phase = DIFFERENTIATE

    cdef int linearise(self, Fit* fit) except -1 nogil:
        """Factor a new Jacobian, find the Gauss-Newton step, and see whether it is the last."""
        cdef Py_ssize_t j, n = fit.n
        self.subtract_target(fit, fit.values, fit.jacobian + n * fit.m)
        if self.model.loss is not None:
            with gil:
                self.model.reweight(fit)
        cdef double steepest = simd.max_abs(n, fit.slopes)
        if not isfinite(steepest):
            self.stop(fit, Status.BAD_JACOBIAN)
            return 0
        if fit.status == Status.RUNNING and self.retreat(fit):
            return 0
        factorise(&fit.factor, fit.m, fit.jacobian, NULL, self.work.columns)
        copy(n, fit.x, fit.origin)
        fit.origin_misfit, fit.phase = fit.misfit, STEP
        fit.level = length(fit.m, fit.values)
        if fit.target:
            fit.height = fit.level or fit.misfit
        for j in range(n):
            fit.level = max(fit.level, fit.slopes[j] * fabs(fit.x[j]))
            fit.scales[j] = max(fit.scales[j], natural_scale(fit, j))

        if fit.status != Status.RUNNING:
            fit.phase = DONE
        elif fit.misfit < 1e-290:
            self.stop(fit, Status.AT_ROUNDING)
        elif steepest == 0 and not (fit.lower and not differs(n, fit.lower, fit.upper)):
            self.stop(fit, Status.FLAT)
        elif self.tolerances.gtol >= 0 and meets_gtol(fit, &self.tolerances):
            self.stop(fit, Status.SMALL_GRADIENT)
        else:
            self.judge_distance(fit, gauss_newton_step(fit, self.work))
        return 0

    cdef bint retreat(self, Fit* fit) noexcept nogil:
        """Undo a step that sent a parameter where it has no effect, and rein that parameter in.

        A decay rate, say, can shoot off like that while the others pay for the step.
        """
        cdef Py_ssize_t j
        for j in range(fit.n if fit.retreats < MAX_RETREATS else 0):
            if fit.slopes[j] < 1e-6 * fit.factor.lengths[j] and (
                fabs(fit.x[j] - fit.origin[j]) > 0.5 * fabs(fit.origin[j]) > 0
            ):
                fit.scales[j] = max(fit.scales[j], 4 * fit.step_length / fabs(fit.origin[j]))
                fit.phase = RETREAT
        if fit.phase != RETREAT:
            return False
        fit.retreats += 1
        fit.radius, fit.remaining = fit.step_length, 0
        for j in range(fit.n):
            fit.step[j], fit.slopes[j], fit.straight[j] = 0, fit.factor.lengths[j], 0
        return True

    cdef int judge_distance(self, Fit* fit, double remaining) except -1 nogil:
        cdef double rate = remaining / fit.remaining if fit.remaining else INFINITY
        cdef double gain = (remaining / fit.misfit) * (remaining / fit.misfit)
        fit.remaining = remaining
        if gain <= blur(fit) and 1 <= rate < INFINITY:
            self.stand_still(fit)
            return 0
        if not self.automatic:
            return 0
        cdef Accuracy accuracy
        measure_accuracy(fit, self.work, &accuracy)
        # Steps that shrink by `rate` leave rate / (1 - rate) of this one; 3 is a margin. The
        # limit of 100 keeps the Jacobian close enough to the end for the covariance.
        rate = max(rate, fit.surprise, 0.003)
        cdef double left = 3 * rate / (1 - rate) if rate < 0.75 else 9
        cdef bint is_last = accuracy.step * left <= 1
        if not fit.central and accuracy.jacobian_error > 1:
            fit.central = accuracy.step * left <= 30 * accuracy.jacobian_error and gain < 1e-4
            if is_last:
                self.sharpen(fit)
        elif is_last:
            fit.phase, fit.distance = FINISH, accuracy.step
        return 0

    cdef void sharpen(self, Fit* fit) noexcept nogil:
        fit.central, fit.phase, fit.remaining, fit.radius = True, DIFFERENTIATE, 0, INFINITY

    cdef int stand_still(self, Fit* fit) except -1 nogil:
        if fit.central:
            self.stop(fit, judge_standstill(fit, self.work, self.model.derivative is None))
        else:
            self.sharpen(fit)
        return 0

    cdef bint request_trial(self, Fit* fit) except -1 nogil:
        cdef double* point = fit.request.point
        cdef Py_ssize_t j
        for j in range(fit.n):
            point[j] = fit.origin[j] + fit.step[j]
            # An exact fit at zero would otherwise be approached for ever, 8 digits at a time.
            if fit.predicted > 1 - 1e-12 and fabs(point[j]) < 1e-7 * fabs(fit.step[j]):
                point[j] = 0
            if fit.lower:
                point[j] = min(max(point[j], fit.lower[j]), fit.upper[j])
        fit.request = Request(point, fit.trial_values, NULL, 1)
        cdef bint moves = differs(fit.n, point, fit.x) and isfinite(simd.max_abs(fit.n, point))
        if moves and fit.trials < self.max_trials and fit.evaluations < self.max_evaluations:
            fit.trials += 1
            return True
        if fit.phase == FINISH:
            self.stop(fit, Status.SETTLED)
        elif moves:
            self.stop(fit, Status.TOO_MANY_EVALUATIONS)
        elif fit.phase == CORRECT:
            fit.phase = DIFFERENTIATE
        else:
            self.stand_still(fit)
        return False

    cdef int judge_trial(self, Fit* fit) except -1 nogil:
        cdef double misfit = self.measure(fit, fit.trial_values)
        if fit.phase == RETREAT:
            self.accept(fit, misfit)
            fit.phase = DIFFERENTIATE
            return 0
        cdef double rounding = blur(fit)
        cdef double gain = 1 - (misfit / fit.origin_misfit) * (misfit / fit.origin_misfit)
        # Where rounding hides the gain, an undamped step is better evidence than the cost.
        cdef bint trusted = gain >= -rounding and fit.predicted <= rounding and not fit.damping
        cdef double quality = 1 if trusted else gain / fit.predicted if fit.predicted > 0 else 0
        # With no radius yet, a step longer than x itself may leap to a plateau. It must show that
        # the model is linear.
        cdef double reach = scaled_length(fit, fit.origin, self.work.first)
        cdef bint leaps = fit.radius == INFINITY and fit.step_length > reach > 0 and not (
            quality > 0.99 and has_full_rank(&fit.reduced)
        )
        cdef bint measurable = fit.predicted > 1e3 * rounding and isfinite(misfit)
        if fit.phase != CORRECT and measurable:
            fit.surprise = fabs(1 - quality)
            # A step whose gain is off by some fraction leaves about that fraction of the way.
            if fit.phase == FINISH and fit.distance * fit.surprise > 1:
                fit.phase = STEP
        if trusted or (quality > 0.1 and misfit < fit.misfit and not leaps):
            self.accept(fit, misfit)
        if fit.phase == FINISH:
            self.stop(fit, Status.SETTLED)
        elif measurable and not leaps and self.correct(fit, quality):
            fit.phase = CORRECT
        elif differs(fit.n, fit.x, fit.origin):
            self.conclude_step(fit, trusted)
        elif fit.predicted <= rounding and not fit.bent or fit.step_length == 0:
            self.stand_still(fit)
        else:
            fit.phase, fit.remaining = STEP, 0
            fit.radius = reach if leaps else (
                min(fit.radius, fit.step_length) * (0.4 if gain > -1 else 0.2)
            )
        return 0

    cdef bint correct(self, Fit* fit, double quality) noexcept nogil:
        """A correction costs one evaluation, and a Jacobian n. More follow while they are large."""
        if fit.bent or self.model.loss is not None:
            return False
        if fit.phase == CORRECT and fit.correction < fit.step_length * (
            0.06 if quality > 0.75 else 1e-4
        ):
            return False
        return correct_step(fit, self.work, self.work.columns, 1e-3 if quality > 0.75 else 0)

    cdef void accept(self, Fit* fit, double misfit) noexcept nogil:
        copy(fit.n, fit.request.point, fit.x)
        fit.values, fit.trial_values, fit.misfit = fit.trial_values, fit.values, misfit

    cdef int conclude_step(self, Fit* fit, bint trusted) except -1 nogil:
        """After a step that lowered the cost: resize the trust region, and apply the tolerances."""
        cdef double ratio = fit.misfit / fit.origin_misfit, gain = 1 - ratio * ratio
        cdef double quality = 1 if trusted else gain / fit.predicted, growth
        cdef Py_ssize_t j
        if quality < 0.25:
            fit.radius = 0.5 * fit.step_length
        elif fit.radius == INFINITY:
            fit.radius = max(3 * fit.step_length, scaled_length(fit, fit.x, self.work.first))
        elif quality > 0.75:
            growth = 10 if quality > 0.9999 else 3 if quality > 0.95 else 2
            fit.radius = max(fit.radius, growth * fit.step_length)
        if fit.damping or fit.bent:
            fit.remaining = 0
        for j in range(fit.n if fit.lower else 0):
            fit.near_bound[j] = 0
            if fit.bent and fit.x[j] - fit.lower[j] < 0.11 * (fit.origin[j] - fit.lower[j]):
                fit.near_bound[j] = -1
            elif fit.bent and fit.upper[j] - fit.x[j] < 0.11 * (fit.upper[j] - fit.origin[j]):
                fit.near_bound[j] = 1
        fit.phase = DIFFERENTIATE
        if self.observer is not None:
            with gil:
                if self.notify(fit):
                    fit.status = Status.STOPPED
                    return 0
        if fit.bent:
            return 0
        if max(gain, fit.predicted) <= self.tolerances.ftol and quality > 0.25:
            self.stop(fit, Status.SMALL_DECREASE)
        elif self.tolerances.xtol >= 0 and meets_xtol(fit, self.work, &self.tolerances):
            self.stop(fit, Status.SMALL_STEP)
        return 0

    cdef bint notify(self, Fit* fit) except -1:
        return self.observer(
            new_vector(fit.n, fit.x), fun=self.batch.residuals(), cost=fit.misfit * fit.misfit / 2,
            nit=fit.jacobians, nfev=fit.trials,
        )


cdef bint differs(Py_ssize_t n, const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        if a[j] != b[j]:
            return True
    return False
