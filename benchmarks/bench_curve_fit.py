"""Fits of a Gaussian peak with an offset, without derivatives."""

from functools import partial

import numpy as np
import scipy.optimize

from benchmarks.race import Job, race
from fastreg import optimize

START = (2.5, 0.3, 1.5, 0.3)
BOUNDS = ([0, -5, 0.1, -5], [10, 5, 5, 5])


def peak(x, height, centre, width, offset):
    return height * np.exp(-((x - centre) ** 2) / (2 * width**2)) + offset


def peaks(points, count):
    rng = np.random.default_rng(0)
    x = np.linspace(-5, 5, points)
    truths = np.array([3, 0.5, 1.2, 0.5]) * rng.uniform(0.9, 1.1, (count, 4))
    return x, peak(x, *truths.T[:, :, None]) + 0.1 * rng.normal(size=(count, points))


def one_by_one(curve_fit, x, Y, **options):
    return [curve_fit(peak, x, y, START, **options)[0] for y in Y]


def all_at_once(x, Y):
    return optimize.curve_fit_many(peak, x, Y, START).params


def distance_from_optimum(fits, x, Y):
    """The largest relative Gauss-Newton step that the exact Jacobian still asks for."""
    fits = np.asarray(fits)
    height, centre, width, offset = fits.T[:, :, None]
    z = (x - centre) / width
    bell = np.exp(-z * z / 2)
    J = np.stack([bell, height * bell * z / width, height * bell * z * z / width, bell**0], axis=1)
    residuals = (height * bell + offset - Y)[:, :, None]
    steps = np.linalg.solve(J @ J.transpose(0, 2, 1), J @ residuals)[:, :, 0]
    return np.abs(steps / fits).max()


def job(name, points, count, target, ours=None, **options):
    contenders = {
        "fastreg": ours or partial(one_by_one, optimize.curve_fit, **options),
        "SciPy": partial(one_by_one, scipy.optimize.curve_fit, **options),
    }
    data = partial(peaks, points, count)
    return Job(name, data, contenders, distance_from_optimum, 1e-6, {"SciPy": target})


JOBS = [
    job("curve_fit, 20 fits of 50 points", 50, 20, 1.5),
    job("curve_fit, 3 fits of 100,000 points", 100_000, 3, 2.5),
    job("curve_fit with bounds, 20 fits of 50 points", 50, 20, 8, bounds=BOUNDS),
    job("curve_fit_many, 10,000 fits of 50 points", 50, 10_000, 15, all_at_once),
]

test_curve_fit = race(JOBS)
