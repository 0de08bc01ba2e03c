"""Searches that choose how far to go along a direction, bent at the bounds."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, fabs, isfinite, sqrt

from fastreg._core.vector cimport simd

# Changes in f below this fraction may be rounding, so the slopes judge them.
cdef double BLUR = 1e-11, FLOAT32_BLUR = 1e-5
cdef double ABYSS = -1e290


cdef class LineSearch:
    """The full step, shortened only until the objective is finite."""

    def __init__(self, Py_ssize_t max_trials):
        self.max_trials = max_trials

    cdef int search(
        self, Problem problem, const Point* origin, const double* direction, double slope,
        Point* point,
    ) except -1 nogil:
        """Return an Outcome. If it is ACCEPTED, `point` is the next iterate."""
        if self.problem is not problem:
            with gil:
                self.problem = problem
        self.origin, self.direction, self.point = origin, direction, point
        self.first = Trial(0, origin.value, slope)
        cdef int outcome = self.choose_step()
        return NO_BOTTOM if point.value < ABYSS else outcome

    cdef int choose_step(self) except -1 nogil:
        cdef Trial trial
        cdef double step = 1
        for _ in range(self.max_trials):
            self.try_step(step, &trial)
            if isfinite(trial.slope):
                return ACCEPTED
            step *= 0.5
        return NO_DECREASE

    cdef int try_step(self, double step, Trial* trial) except -1 nogil:
        """The slope is NaN unless the value and the whole gradient are finite."""
        cdef Point* point = self.point
        cdef const double* d = self.direction
        self.clipped = self.problem.move(self.origin.x, step, d, point.x)
        self.problem.evaluate(point)
        trial[0] = Trial(step, point.value, NAN)
        if isfinite(point.value):
            if self.clipped:
                self.problem.drop_blocked(point.x, 1, d, d, self.problem.scratch)
                d = self.problem.scratch
            trial.slope = simd.dot(self.problem.n, point.gradient, d)
        return 0

    cdef bint is_blurred(self, const Trial* trial) noexcept nogil:
        cdef double blur = FLOAT32_BLUR if self.problem.objective.single else BLUR
        blur *= fabs(self.first.value)
        return max(fabs(trial.value - self.first.value), -trial.step * self.first.slope) <= blur

    cdef bint decreases(self, const Trial* trial) noexcept nogil:
        """Armijo's condition f(x + s) <= f(x) + sigma g's, for the latest trial."""
        cdef double at_start = trial.step * self.first.slope, at_end = trial.step * trial.slope
        cdef double* moved = self.problem.scratch
        cdef Py_ssize_t i
        if not isfinite(trial.slope):
            return False
        if self.clipped:
            for i in range(self.problem.n):
                moved[i] = self.point.x[i] - self.origin.x[i]
            at_start = simd.dot(self.problem.n, self.origin.gradient, moved)
            at_end = simd.dot(self.problem.n, self.point.gradient, moved)
        if self.is_blurred(trial):
            # The same condition for a parabola, in terms of slopes (Hager and Zhang, 2005).
            return 0.5 * (at_start + at_end) <= self.sigma * at_start < 0
        return trial.value - self.first.value <= self.sigma * at_start < 0

    cdef bint is_negligible(self, double step) noexcept nogil:
        cdef double resolution = 1e-10 if self.problem.objective.differenced else DBL_EPSILON
        return self.problem.is_small(self.origin.x, step, self.direction, resolution)


cdef class Armijo(LineSearch):
    """The step shrink^m for the smallest m >= 0 that decreases f enough."""

    cdef double shrink

    def __init__(self, Py_ssize_t max_trials, double sigma, double shrink):
        self.max_trials, self.sigma, self.shrink, self.monotone = max_trials, sigma, shrink, True

    cdef int choose_step(self) except -1 nogil:
        cdef Trial trial
        cdef double step = 1
        for _ in range(self.max_trials):
            self.try_step(step, &trial)
            if self.decreases(&trial):
                return ACCEPTED
            step *= self.shrink
            if self.is_negligible(step):
                break
        return NO_DECREASE


cdef double cubic_minimum(const Trial* a, const Trial* b, bint slopes_only) noexcept nogil:
    """Where the cubic through two trials is lowest, as a fraction of the way from a to b."""
    if slopes_only:
        return a.slope / (a.slope - b.slope)
    cdef double width = b.step - a.step
    cdef double bend = 3 * (a.value - b.value) / width + a.slope + b.slope
    cdef double size = max(fabs(bend), fabs(a.slope), fabs(b.slope))
    cdef double root = copysign(size, width) * sqrt(
        (bend / size) ** 2 - (a.slope / size) * (b.slope / size)
    )
    return (root - a.slope + bend) / (2 * root - a.slope + b.slope)


cdef class Wolfe(LineSearch):
    """A step that decreases f enough and leaves at most `flatness` of the slope.

    It lengthens the step until a minimum is bracketed, then interpolates.
    """

    cdef double flatness

    def __init__(self, Py_ssize_t max_trials, double sigma, double flatness):
        self.max_trials, self.sigma, self.flatness = max_trials, sigma, flatness
        self.monotone = True

    cdef int choose_step(self) except -1 nogil:
        cdef Trial trial, previous, best = self.first, beyond = Trial(INFINITY, NAN, NAN)
        cdef double step = 1, growth = 4, limit = -self.flatness * self.first.slope
        cdef Py_ssize_t count
        for count in range(self.max_trials):
            self.try_step(step, &trial)
            if trial.value < ABYSS:
                return NO_BOTTOM
            previous = best
            if not self.decreases(&trial) or (
                trial.value > best.value and not self.is_blurred(&trial)
            ):
                beyond = trial
            # At a bend in the path the slope jumps, and may never be small.
            elif fabs(trial.slope) <= limit or (
                self.clipped and (trial.slope > 0 or isfinite(beyond.step))
            ):
                return ACCEPTED
            else:
                if trial.slope * (beyond.step - best.step) > 0:
                    beyond = best
                best = trial

            if beyond.step == INFINITY:
                step = self.extrapolate(&previous, &best, growth)
                growth *= 2
                if not isfinite(step):
                    return NO_BOTTOM
            elif self.is_negligible(beyond.step - best.step) or (
                count >= 8 and self.is_blurred(&beyond)
            ):
                break
            else:
                step = self.interpolate(&best, &beyond, count)
                if self.clipped and best.step == 0 and count > 0:
                    step = self.stop_at_bound(step, beyond.step)
        if best.step == 0 or self.is_blurred(&best):
            return NO_DECREASE
        if best.step != trial.step:
            self.try_step(best.step, &trial)
        return ACCEPTED

    cdef double extrapolate(self, const Trial* a, const Trial* b, double growth) noexcept nogil:
        cdef double fraction = cubic_minimum(a, b, self.is_blurred(b))
        fraction = min(max(fraction, 2), 1 + growth) if fraction > 1 else 1 + growth
        return a.step + fraction * (b.step - a.step)

    cdef double interpolate(self, const Trial* a, const Trial* b, Py_ssize_t count) noexcept nogil:
        cdef double width = b.step - a.step, fraction, parabola
        if not isfinite(b.slope):
            return a.step + width * (0.5 if a.step else 0.3 ** (count + 1))
        fraction = cubic_minimum(a, b, self.is_blurred(b))
        if b.value > a.value and not self.is_blurred(b):
            # A steep wall misleads the cubic, so lean to the parabola (More and Thuente, 1994).
            parabola = 0.5 / (1 - (b.value - a.value) / (a.slope * width))
            if not fraction < parabola:
                fraction = 0.5 * (fraction + parabola)
        if not 0 < fraction < 1:
            fraction = 0.5
        return a.step + width * min(max(fraction, 0.1 if a.step else 1e-6), 0.9)

    cdef double stop_at_bound(self, double step, double rejected) noexcept nogil:
        """Land on the first bound: steps that keep falling short of it would jam."""
        cdef double room, nearest = INFINITY
        cdef const double* d = self.direction
        cdef Py_ssize_t i
        for i in range(self.problem.n):
            if d[i]:
                room = self.problem.upper[i] if d[i] > 0 else self.problem.lower[i]
                nearest = min(nearest, (room - self.origin.x[i]) / d[i] * (1 + 4 * DBL_EPSILON))
        return nearest if step < nearest < rejected else step
