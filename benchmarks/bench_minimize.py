"""L-BFGS and BFGS with a NumPy callback, each run to the same gradient norm."""

from functools import partial

import numpy as np
import scipy.optimize

from benchmarks.race import Job, race
from fastreg.optimize import minimize

RMS_GRADIENT = 1e-6


def rosenbrock(x, gradient=None):
    gradient = np.empty_like(x) if gradient is None else gradient
    a, b = x[::2], x[1::2]
    across, along = b - a * a, 1 - a
    gradient[::2] = -400 * a * across - 2 * along
    gradient[1::2] = 200 * across
    return 100 * (across @ across) + along @ along, gradient


def chain(x, gradient=None):
    """Springs between neighbours, and a quartic well at 1."""
    gradient = np.empty_like(x) if gradient is None else gradient
    stretch, offset = np.diff(x), x - 1
    squared = offset * offset
    gradient[:] = offset * (2 + 4 * squared)
    gradient[1:] += 200 * stretch
    gradient[:-1] -= 200 * stretch
    return 100 * (stretch @ stretch) + squared.sum() + squared @ squared, gradient


def problem(f, n, count):
    """Several starts, since the number of iterations varies with them."""
    noise = np.random.default_rng(0).normal(size=(count, n))
    return f, np.tile([-1.2, 1], n // 2) + 0.1 * noise


def by_euclidean_norm(solver, method, f, starts):
    options = {"gtol": RMS_GRADIENT * starts.shape[1] ** 0.5, "norm": 2}
    return [solver(f, x, jac=True, method=method, options=options).x for x in starts]


def scipy_lbfgs(f, starts):
    """It can only test the largest component, which asks more of it when there are many."""
    options = {"gtol": RMS_GRADIENT, "ftol": 0}
    solver = partial(scipy.optimize.minimize, jac=True, method="L-BFGS-B", options=options)
    return [solver(f, x).x for x in starts]


def pylbfgs(f, starts):
    """Its test is |g| < epsilon |x|, and every variable ends at 1."""
    from lbfgs import fmin_lbfgs

    return [fmin_lbfgs(lambda x, g: f(x, g)[0], x, m=10, epsilon=RMS_GRADIENT) for x in starts]


def gradient_size(solutions, f, starts):
    return max(np.sqrt(np.mean(f(x)[1] ** 2)) for x in solutions)


def job(method, f, n, count, peers, targets):
    return Job(
        f"{method}, {f.__name__}, {n:,} variables",
        partial(problem, f, n, count),
        {"fastreg": partial(by_euclidean_norm, minimize, method), **peers},
        gradient_size,
        1.001 * RMS_GRADIENT,
        targets,
    )


LBFGS_PEERS = {"SciPy": scipy_lbfgs, "PyLBFGS": pylbfgs}
BFGS_PEERS = {"SciPy": partial(by_euclidean_norm, scipy.optimize.minimize, "BFGS")}
JOBS = [
    job("L-BFGS", rosenbrock, 2, 9, LBFGS_PEERS, {"SciPy": 2}),
    job("L-BFGS", rosenbrock, 10_000, 5, LBFGS_PEERS, {"PyLBFGS": 2}),
    job("L-BFGS", chain, 10_000, 5, LBFGS_PEERS, {"PyLBFGS": 2}),
    job("L-BFGS", rosenbrock, 200_000, 1, LBFGS_PEERS, {"PyLBFGS": 2}),
    job("BFGS", rosenbrock, 100, 5, BFGS_PEERS, {"SciPy": 8}),
    job("BFGS", rosenbrock, 500, 1, BFGS_PEERS, {"SciPy": 30}),
]

test_minimize = race(JOBS)
