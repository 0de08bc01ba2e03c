"""The loop that joins any direction to any line search, and decides when to stop."""

cimport cython
from libc.math cimport INFINITY, fabs, ilogb, isfinite, ldexp, sqrt

from fastreg._core.buffers cimport address
from fastreg._core.vector cimport simd
from fastreg.optimize.buffers cimport copy, new_vector
from fastreg.optimize.direction cimport Direction
from fastreg.optimize.line_search cimport NO_BOTTOM, NO_DECREASE, LineSearch
from fastreg.optimize.objective cimport precision_of
from fastreg.optimize.problem cimport Point, Problem

import numpy as np


cdef enum Reason:
    RUNNING
    SMALL_GRADIENT
    SMALL_DECREASE
    SMALL_STEP
    SETTLED
    AT_ROUNDING
    TOO_MANY_ITERATIONS
    TOO_MANY_EVALUATIONS
    STUCK
    NOT_FINITE
    UNBOUNDED
    NOT_A_MINIMUM
    STOPPED

# Reason: (status, message)
cdef dict VERDICTS = {
    SMALL_GRADIENT: (0, "Converged: the gradient is within gtol."),
    SMALL_DECREASE: (0, "Converged: the relative decrease is within ftol."),
    SMALL_STEP: (0, "Converged: the step is within its tolerance."),
    SETTLED: (0, "Converged: the gradient and the step are negligible."),
    AT_ROUNDING: (0, "Converged: the gradient is zero to rounding."),
    TOO_MANY_ITERATIONS: (1, "The number of iterations has reached maxiter."),
    TOO_MANY_EVALUATIONS: (1, "The number of evaluations has reached maxfun."),
    STUCK: (
        2,
        "No lower point was found, though the gradient is not zero. The gradient may be wrong, "
        "or the objective noisy or not smooth.",
    ),
    NOT_FINITE: (3, "The objective or its gradient is not finite (NaN or infinity) at x0."),
    UNBOUNDED: (4, "The objective appears to be unbounded below."),
    NOT_A_MINIMUM: (5, "Stopped at a maximum or a saddle point: the curvature is negative."),
    STOPPED: (99, "`callback` raised `StopIteration`."),
}

# The default stopping rule; see `has_settled`.
cdef double GRADIENT_FALL = 1e-6, STEP_TOLERANCE = 1e-6, ELASTICITY = 1e-7
# Iterations that may pass without a lower value or a smaller gradient.
cdef Py_ssize_t PATIENCE = 12


@cython.final
cdef class Driver:
    """One minimisation. A negative tolerance is not applied; if all are, the default rule is.

    `observer(x, value)` is called after each iteration, and stops the run by returning true.
    """

    cdef Problem problem
    cdef Direction direction
    cdef LineSearch line_search
    cdef object observer, storage
    cdef double gtol, ftol, xtol, xrtol, norm
    cdef Py_ssize_t n, max_iterations, max_evaluations, iterations, idle
    cdef Point here, trial
    cdef double* step
    cdef double* projected  # the gradient without the parts that push against a bound
    cdef double steepness, first_steepness, least_steepness  # its largest magnitude
    cdef double decrease, lowest, precision
    cdef readonly double first_value

    def __init__(
        self, Problem problem not None, Direction direction not None,
        LineSearch line_search not None, tuple tolerances, max_iterations, max_evaluations, observer
    ):
        self.problem, self.direction, self.line_search = problem, direction, line_search
        self.gtol, self.ftol, self.xtol, self.xrtol, self.norm = tolerances
        self.max_iterations, self.max_evaluations = max_iterations, max_evaluations
        self.observer, self.n = observer, problem.n
        self.storage = np.zeros(6 * self.n)
        cdef double* rows = address(self.storage)
        self.here = Point(rows, rows + self.n, 0)
        self.trial = Point(rows + 2 * self.n, rows + 3 * self.n, 0)
        self.step, self.projected = rows + 4 * self.n, rows + 5 * self.n

    def run(self):
        """Minimise, and return the fields of the result."""
        cdef int reason
        if self.problem.objective.calls_python:
            reason = self.iterate()
        else:
            with nogil:
                reason = self.iterate()
        status, message = VERDICTS[reason]
        gradient = new_vector(self.n, self.here.gradient)
        if self.problem.weight != 1:
            gradient /= self.problem.weight
        return {
            "message": message,
            "success": status == 0,
            "status": status,
            "fun": self.here.value / self.problem.weight,
            "x": new_vector(self.n, self.here.x),
            "nit": self.iterations,
            "jac": gradient,
            "nfev": self.problem.evaluations + self.problem.objective.extra_values,
            "njev": self.problem.evaluations,
            **self.direction.report(),
        }

    cdef int iterate(self) except -1 nogil:
        cdef int reason = self.begin()
        while True:
            if SMALL_GRADIENT <= reason <= AT_ROUNDING:
                reason = self.leave_saddle(reason)
            if reason != RUNNING:
                return reason
            if self.iterations >= self.max_iterations:
                return TOO_MANY_ITERATIONS
            if self.problem.evaluations + self.problem.objective.extra_values >= (
                self.max_evaluations
            ):
                return TOO_MANY_EVALUATIONS
            reason = self.advance()

    cdef int begin(self) except -1 nogil:
        copy(self.n, self.problem.start, self.here.x)
        self.problem.evaluate(&self.here)
        self.first_value, self.precision = self.here.value, precision_of(self.problem.objective)
        cdef double largest = simd.max_abs(self.n, self.here.gradient)
        if not isfinite(self.here.value + largest):
            return NOT_FINITE
        if largest and not 1e-50 < largest < 1e50:
            self.problem.weight = ldexp(1, -max(ilogb(largest), -1000))
            self.problem.evaluate(&self.here)
        self.project_gradient()
        self.lowest = self.here.value
        self.first_steepness = self.least_steepness = self.steepness
        return SMALL_GRADIENT if self.meets_gtol() else RUNNING

    cdef int advance(self) except -1 nogil:
        """Take one step: the method's own, or else down the gradient."""
        cdef int outcome = NO_DECREASE
        if self.direction.propose(&self.here, self.projected, self.step):
            outcome = self.search()
            if outcome == NO_DECREASE and self.problem.objective.sharpen():
                return self.refresh()
        if outcome == NO_DECREASE:
            self.direction.forget()
            self.aim_downhill()
            outcome = self.search()
        if outcome == NO_BOTTOM:
            return UNBOUNDED
        if outcome == NO_DECREASE:
            return self.refresh() if self.problem.objective.sharpen() else self.judge_standstill()
        self.accept()
        return STOPPED if self.notify() else self.judge_progress()

    cdef int search(self) except -1 nogil:
        cdef double* inward = self.problem.scratch
        if self.problem.lower:
            self.problem.drop_blocked(self.here.x, 1, self.step, self.step, inward)
            self.problem.drop_blocked(self.here.x, -1, self.here.gradient, inward, self.step)
        cdef double slope = simd.dot(self.n, self.here.gradient, self.step)
        if not isfinite(slope) or (slope >= 0 if self.line_search.monotone else slope == 0):
            return NO_DECREASE
        return self.line_search.search(self.problem, &self.here, self.step, slope, &self.trial)

    cdef void aim_downhill(self) noexcept nogil:
        """Without curvature, guess the step from the sizes of x and f, which carry the units.

        It stops short of taking the largest variable to zero, where functions are often singular.
        """
        cdef Py_ssize_t i
        for i in range(self.n):
            self.step[i] = -self.projected[i] / self.steepness
        cdef double slope = -simd.dot(self.n, self.step, self.projected)
        cdef double to_zero = 2 * fabs(self.here.value) / slope
        cdef double length = 0.9 * simd.max_abs(self.n, self.problem.peak) or min(to_zero, 1) or 1
        length = min(max(length, min(1e-3 * to_zero, 1)), max(to_zero, 1e-3 * length))
        for i in range(self.n):
            self.step[i] *= length

    cdef int accept(self) except -1 nogil:
        """Move to the trial point, leaving s in `step`."""
        cdef Py_ssize_t i
        self.here, self.trial = self.trial, self.here
        cdef double* s = self.step
        cdef double* y = self.trial.gradient
        cdef const double* x = self.here.x
        cdef const double* lower = self.problem.lower
        cdef const double* upper = self.problem.upper
        cdef double change, inside
        for i in range(self.n):
            s[i] = x[i] - self.trial.x[i]
        for i in range(self.n):
            y[i] = self.here.gradient[i] - y[i]
        # Leaving out the variables held at a bound makes the model that of the free ones.
        for i in range(self.n if lower else 0):
            change, inside = y[i], min(x[i] - lower[i], upper[i] - x[i])
            y[i] = change if max(fabs(s[i]), inside) > 0 else 0
        self.direction.learn(s, y)
        self.problem.visit(self.here.x)
        self.decrease = self.trial.value - self.here.value
        self.iterations += 1
        self.project_gradient()
        return 0

    cdef void project_gradient(self) noexcept nogil:
        cdef const double* g = self.here.gradient
        if self.problem.lower:
            self.problem.drop_blocked(self.here.x, -1, g, g, self.projected)
        else:
            self.projected = self.here.gradient
        self.steepness = simd.max_abs(self.n, self.projected)

    cdef int refresh(self) except -1 nogil:
        """Take the gradient again, now that the objective has been sharpened."""
        self.problem.evaluate(&self.here)
        self.project_gradient()
        self.direction.propose(&self.here, self.projected, self.step)  # completes its last pair
        self.idle = 0
        return SMALL_GRADIENT if self.meets_gtol() else RUNNING

    cdef int notify(self) except -1 nogil:
        if self.observer is None:
            return False
        with gil:
            value = self.here.value / self.problem.weight
            return bool(self.observer(new_vector(self.n, self.here.x), value))

    cdef bint meets_gtol(self) noexcept nogil:
        cdef double total = 0, limit = max(self.gtol, 0) * self.problem.weight
        cdef Py_ssize_t i
        if not self.steepness <= limit or self.norm == INFINITY or self.steepness == 0:
            return self.steepness <= limit
        if self.norm == 2:
            return sqrt(simd.dot(self.n, self.projected, self.projected)) <= limit
        for i in range(self.n):
            total += fabs(self.projected[i] / limit) ** self.norm
        return total <= 1

    cdef int judge_progress(self) except -1 nogil:
        cdef double size = max(fabs(self.here.value), fabs(self.trial.value))
        if self.meets_gtol():
            return SMALL_GRADIENT
        if fabs(self.decrease) <= self.ftol * max(size, self.problem.weight):
            return SMALL_DECREASE
        if self.meets_xtol():
            return SMALL_STEP
        if self.problem.objective.differenced and self.step_is_small(1e-4):
            if self.problem.objective.sharpen():
                return self.refresh()
        if max(self.gtol, self.ftol, self.xtol, self.xrtol) < 0 and self.has_settled():
            return SETTLED
        self.idle += 1
        cdef double fall = self.lowest - self.here.value if self.line_search.monotone else (
            fabs(self.decrease)
        )
        if self.steepness < self.least_steepness or (
            fall > 16 * self.precision * size and not self.step_is_small(self.precision)
        ):
            self.idle, self.lowest = 0, min(self.lowest, self.here.value)
        self.least_steepness = min(self.least_steepness, self.steepness)
        return RUNNING if self.idle < PATIENCE else self.judge_standstill()

    cdef bint step_is_small(self, double tolerance) noexcept nogil:
        return self.problem.is_small(self.here.x, 1, self.step, tolerance)

    cdef bint meets_xtol(self) noexcept nogil:
        """SciPy's two tests: Newton-CG's on the mean change, and BFGS's on the relative one."""
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.n if self.xtol >= 0 else 0):
            total += fabs(self.step[i])
        return total <= self.n * self.xtol or (
            self.xrtol > 0 and sqrt(simd.dot(self.n, self.step, self.step))
            <= self.xrtol * (self.xrtol + sqrt(simd.dot(self.n, self.here.x, self.here.x)))
        )

    cdef bint has_settled(self) noexcept nogil:
        """The gradient has fallen, x has stopped moving, and f is either flat or vanishing.

        A distant start fools the first test, a narrow valley the second, and a large constant
        in f the third; none depends on units.
        """
        cdef double f = fabs(self.here.value)
        cdef Py_ssize_t i
        if self.steepness > GRADIENT_FALL * self.first_steepness:
            return False
        if f <= 10 * self.decrease and self.is_pinned_down():
            return True
        for i in range(self.n):
            if fabs(self.projected[i]) * self.problem.size(i, self.here.x[i]) > ELASTICITY * f:
                return False
        return self.step_is_small(STEP_TOLERANCE)

    cdef bint is_pinned_down(self) noexcept nogil:
        """Each variable has 8 steady digits, or has shrunk by as many on its way to zero.

        Differences cannot locate a flat minimum that finely, and need only 6.
        """
        cdef double x, change, tolerance = 1e-6 if self.problem.objective.differenced else 1e-8
        cdef Py_ssize_t i
        for i in range(self.n):
            x, change = fabs(self.here.x[i]), fabs(self.step[i])
            if change > tolerance * x and max(x, change) > tolerance * self.problem.peak[i]:
                return False
        return True

    cdef int judge_standstill(self) except -1 nogil:
        """No step helps. That is rounding if, just down the gradient, f rises far more steeply.

        A wrong gradient does not turn round there, and at a kink it only changes sign.
        """
        cdef double rounding = self.precision * fabs(self.here.value), reach = 0, slope, rise
        cdef double t = max(1e-6, 1e3 * self.precision)
        cdef Py_ssize_t i
        for i in range(self.n):
            self.step[i] = -self.projected[i] / self.steepness
            reach = max(reach, fabs(self.step[i]) / (self.problem.size(i, self.here.x[i]) or 1))
        slope = -simd.dot(self.n, self.step, self.projected)
        t /= reach
        for i in range(12):
            self.problem.move(self.here.x, t, self.step, self.trial.x)
            self.problem.evaluate(&self.trial)
            if not isfinite(self.trial.value):
                break
            rise = simd.dot(self.n, self.step, self.trial.gradient)
            # Farther out, the gain that a parabola promises must be lost in the rounding of f.
            if rise >= 10 * slope:
                if i == 0 or t * slope / rise * slope <= 100 * rounding:
                    return AT_ROUNDING
                break
            if t * slope > 1e4 * rounding:
                break
            t *= 30
        return STUCK

    cdef int leave_saddle(self, int reason) except -1 nogil:
        """At a stationary point, follow negative curvature if that leads to a lower value."""
        if not self.direction.curve_downward(&self.here, self.step):
            return reason
        cdef double t = max(
            simd.max_abs(self.n, self.problem.peak) / simd.max_abs(self.n, self.step), 1
        )
        cdef double lower = self.here.value - 16 * self.precision * fabs(self.here.value)
        if self.line_search.monotone and self.iterations >= self.max_iterations:
            return TOO_MANY_ITERATIONS
        for _ in range(20):
            t *= -0.25
            self.problem.move(self.here.x, t, self.step, self.trial.x)
            self.problem.evaluate(&self.trial)
            if self.trial.value < lower and isfinite(
                self.trial.value + simd.max_abs(self.n, self.trial.gradient)
            ):
                if not self.line_search.monotone:
                    return NOT_A_MINIMUM
                self.accept()
                self.first_steepness = max(self.first_steepness, self.steepness)
                return STOPPED if self.notify() else RUNNING if self.steepness else SMALL_GRADIENT
        return reason
