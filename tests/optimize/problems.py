"""Sums of squares from More, Garbow and Hillstrom (ACM TOMS 7, 1981), written from the formulas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import arange, cos, exp, sin, sqrt


@dataclass(frozen=True)
class Problem:
    residuals: Callable
    start: np.ndarray
    minima: tuple  # the published values at local minima

    def value(self, x):
        with np.errstate(all="ignore"):
            return np.sum(self.residuals(x) ** 2)

    def __call__(self, x):
        """The value, and the gradient by complex steps."""
        steps = 1e-100j * np.eye(len(x))
        return self.value(x), np.array([self.value(x + step).imag for step in steps]) * 1e100

    def is_solved(self, x):
        value = self.value(x)
        return any(value <= 1e-10 or abs(value - best) <= 2e-5 * best for best in self.minima)


PROBLEMS = {}


def problem(start, *minima):
    def register(residuals):
        PROBLEMS[residuals.__name__] = Problem(residuals, np.array(start, float), minima or (0,))
        return residuals

    return register


def join(*parts):
    return np.concatenate([np.atleast_1d(part) for part in parts])


@problem([-1.2, 1])
def rosenbrock(x):
    return join(10 * (x[1::2] - x[::2] ** 2), 1 - x[::2])


@problem([0.5, -2], 0, 48.98425)
def freudenstein_roth(x):
    a, b = x
    return join(a - 13 + ((5 - b) * b - 2) * b, a - 29 + ((b + 1) * b - 14) * b)


@problem([0, 1])
def powell_badly_scaled(x):
    return join(1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001)


@problem([1, 1])
def brown_badly_scaled(x):
    return join(x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2)


@problem([1, 1])
def beale(x):
    return np.array([1.5, 2.25, 2.625]) - x[0] * (1 - x[1] ** arange(1, 4))


@problem([0.3, 0.4], 124.362)
def jennrich_sampson(x):
    i = arange(1, 11)
    return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])


@problem([-1, 0, 0])
def helical_valley(x):
    turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + 0.5 * (x[0].real < 0)
    return join(10 * (x[2] - 10 * turn), 10 * (sqrt(x[0] ** 2 + x[1] ** 2) - 1), x[2])


@problem([1, 1, 1], 8.21487e-3)
def bard(x):
    y = np.array([14, 18, 22, 25, 29, 32, 35, 39, 37, 58, 73, 96, 134, 210, 439]) / 100
    u = arange(1, 16)
    return y - x[0] - u / ((16 - u) * x[1] + np.minimum(u, 16 - u) * x[2])


@problem([0.4, 1, 0], 1.12793e-8)
def gaussian(x):
    half = [9, 44, 175, 540, 1295, 2420, 3521]
    y = np.array([*half, 3989, *half[::-1]]) / 1e4
    return x[0] * exp(-x[1] * ((8 - arange(1, 16)) / 2 - x[2]) ** 2 / 2) - y


@problem([0, 10, 20])
def box(x):
    t = 0.1 * arange(1, 11)
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


@problem([3, -1, 0, 1])
def powell_singular(x):
    a, b, c, d = x.reshape(-1, 4).T
    return join(a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2)


@problem([-3, -1, -3, -1])
def wood(x):
    a, b, c, d = x
    valleys = join(10 * (b - a * a), 1 - a, sqrt(90) * (d - c * c), 1 - c)
    return join(valleys, sqrt(10) * (b + d - 2), (b - d) / sqrt(10))


@problem([25, 5, -5, -1], 85822.2)
def brown_dennis(x):
    t = arange(1, 21) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * sin(t) - cos(t)) ** 2


@problem([1, 2, 1, 1, 1, 1], 0, 5.65565e-3)
def biggs(x):
    t = 0.1 * arange(1, 14)
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y


@problem(np.zeros(6), 2.28767e-3)
def watson(x):
    powers = (arange(1, 30) / 29)[:, None] ** arange(6)
    fit = powers[:, :-1] @ (arange(1, 6) * x[1:]) - (powers @ x) ** 2 - 1
    return join(fit, x[0], x[1] - x[0] ** 2 - 1)


@problem(arange(1, 11), 7.08765e-5)
def penalty_1(x):
    return join(sqrt(1e-5) * (x - 1), x @ x - 0.25)


@problem(np.full(4, 0.5), 9.37629e-6)
def penalty_2(x):
    i, e = arange(2, 5), exp(x / 10)
    small = join(e[1:] + e[:-1] - exp(i / 10) - exp((i - 1) / 10), e[1:] - exp(-0.1))
    return join(x[0] - 0.2, sqrt(1e-5) * small, arange(4, 0, -1) @ x**2 - 1)


@problem(1 - arange(1, 11) / 10)
def variably_dimensioned(x):
    total = arange(1, 11) @ (x - 1)
    return join(x - 1, total, total**2)


@problem(np.full(10, 0.1), 0, 2.79506e-5)
def trigonometric(x):
    return 10 - cos(x).sum() + arange(1, 11) * (1 - cos(x)) - sin(x)


@problem(np.full(10, 0.5), 0, 1)
def brown_almost_linear(x):
    return join(x[:-1] + x.sum() - 11, x.prod() - 1)


@problem(arange(1, 11) / 11 * (arange(1, 11) / 11 - 1))
def boundary_value(x):
    padded = join(0, x, 0)
    return 2 * x - padded[:-2] - padded[2:] + (x + arange(1, 11) / 11 + 1) ** 3 / 242


@problem(-np.ones(10))
def broyden_tridiagonal(x):
    padded = join(0, x, 0)
    return (3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1


@problem(np.ones(10), 10)
def linear_full_rank(x):
    return join(x, np.zeros(10)) - x.sum() / 10 - 1


@problem(arange(1, 9) / 9, 3.51687e-3)
def chebyquad(x):
    means = np.polynomial.chebyshev.chebvander(2 * x - 1, 8).mean(axis=0)[1:]
    return means - np.array([0 if i % 2 else -1 / (i * i - 1) for i in range(1, 9)])


PROBLEMS["extended_rosenbrock"] = Problem(rosenbrock, np.tile([-1.2, 1], 5), (0,))
PROBLEMS["extended_powell"] = Problem(powell_singular, np.tile([3.0, -1, 0, 1], 3), (0,))
