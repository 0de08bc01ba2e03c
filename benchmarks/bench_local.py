"""Local regression. An error is the distance from a direct sum, at a sample of the points."""

from functools import partial
from importlib import import_module

import numpy as np
from scipy.optimize import minimize_scalar

import fastreg
from benchmarks.baselines import tiled_numpy
from benchmarks.race import Job, race
from tests.reference import local as reference

# The settings under which fastlowess and fastloess fit what statsmodels and R do.
CLASSIC = {"boundary_policy": "noboundary", "scaling_method": "mar"}


def cube(n, d):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return X, np.sin(6 * X.sum(axis=1)) + rng.normal(0, 0.3, n)


def sampled_error(weights_at, degree, fit, X, y):
    sample = np.arange(0, len(y), len(y) // 8)
    exact = [reference.shares(X, weights_at(X, X[k]), X[k], degree)[0] @ y for k in sample]
    return np.abs(fit[sample] - exact).max() / y.std()


def gaussian(n, d, bandwidth, target=None):
    def ours(X, y):
        return fastreg.LocallyWeightedRegression(bandwidth).fit(X, y).predict(X)

    weights = partial(reference.bandwidth_weights, bandwidth=bandwidth, kernel="gaussian", terms=0)
    peers = {"tiled NumPy": partial(tiled_numpy, bandwidth=bandwidth)} if target else {}
    return Job(
        f"LocallyWeightedRegression, {n:,} points, d={d}",
        partial(cube, n, d),
        {"fastreg": ours, **peers},
        partial(sampled_error, weights, 1),
        1e-9,
        {"tiled NumPy": target} if target else {},
        memory=True,
    )


def excess_leave_one_out_error(bandwidth, X, y):
    def error(log_bandwidth):
        offsets = X.T - X
        weights = np.exp(-0.5 * (offsets / np.exp(log_bandwidth)) ** 2) - np.eye(len(y))
        s0, s1, s2 = ((weights * offsets**power).sum(axis=1) for power in range(3))
        fit = (s2 * (weights @ y) - s1 * ((weights * offsets) @ y)) / (s0 * s2 - s1 * s1)
        return np.mean((y - fit) ** 2)

    return abs(error(np.log(abs(bandwidth))) / minimize_scalar(error, bounds=(-5, 0)).fun - 1)


def kernel_reg(X, y):
    module = import_module("statsmodels.nonparametric.kernel_regression")
    return module.KernelReg(y, X, "c").bw[0]


def in_given_order(result, x):
    """The peers return their fits by ascending x."""
    fit = np.empty(len(x))
    fit[np.argsort(x)] = result
    return fit


def robust_error(pairs, X, y):
    """Against a direct sum with the robust weights that the pass before the last leaves."""
    before = fastreg.lowess(y, X[:, 0], frac=0.3, it=2, return_sorted=False)
    robust = reference.bisquare(y - before)
    fit = in_given_order(pairs[1], X[:, 0]) if (np.diff(pairs[0]) >= 0).all() else pairs[1]
    return sampled_error(lambda X, q: robust * reference.span_weights(X, q, 0.3), 1, fit, X, y)


def lowess(n, target=None, delta=0.0):
    def by_module(name, X, y):
        return import_module(name).lowess(y, X[:, 0], frac=0.3, it=3).T

    def fastlowess(X, y):
        smoother = import_module("fastlowess").Lowess(0.3, iterations=3, delta=delta, **CLASSIC)
        result = smoother.fit(X[:, 0], y)
        return np.asarray(result.x), np.asarray(result.y)

    contenders = {"fastreg": partial(by_module, "fastreg")}
    if target:
        contenders["fastlowess"] = fastlowess
    if n <= 20_000:
        contenders["statsmodels"] = partial(by_module, "statsmodels.nonparametric.smoothers_lowess")
    name = f"lowess, {n:,} points" + (f" (fastlowess with delta={delta})" if delta else "")
    targets = {"fastlowess": target} if target else {}
    return Job(name, partial(cube, n, 1), contenders, robust_error, 1e-9, targets, memory=True)


def loess(n, d, target=None):
    def ours(X, y):
        return fastreg.Loess(0.3, normalize=False).fit(X, y).predict(X)

    def fastloess(X, y):
        smoother = import_module("fastloess").Loess(
            0.3,
            iterations=0,
            degree="quadratic",
            dimensions=d,
            distance_metric="euclidean",
            surface_mode="direct",
            **CLASSIC,
        )
        return np.asarray(smoother.fit(X.ravel(), y).y)

    return Job(
        f"Loess, {n:,} points, d={d}",
        partial(cube, n, d),
        {"fastreg": ours, **({"fastloess": fastloess} if target else {})},
        partial(sampled_error, partial(reference.span_weights, span=0.3), 2),
        1e-9,
        {"fastloess": target} if target else {},
        memory=True,
    )


test_local = race(
    [
        gaussian(20_000, 1, 0.03, 100),
        gaussian(200_000, 1, 0.03),
        gaussian(1_000_000, 1, 0.03),
        gaussian(20_000, 2, 0.05, 10),
        gaussian(200_000, 2, 0.05),
        gaussian(20_000, 3, 0.1, 3),
        gaussian(20_000, 8, 0.4, 2.5),
        Job(
            "leave-one-out bandwidth, 1,000 points",
            partial(cube, 1000, 1),
            {
                "fastreg": lambda X, y: fastreg.LocallyWeightedRegression().fit(X, y).bandwidth_[0],
                "KernelReg": kernel_reg,
            },
            excess_leave_one_out_error,
            1e-6,
            {"KernelReg": 100},
        ),
        lowess(200, 2),
        lowess(20_000, 200),
        lowess(200_000),
        lowess(1_000_000, 2, delta=0.01),
        loess(5000, 1, 30),
        loess(50_000, 1),
        loess(5000, 2, 4),
        loess(50_000, 2),
    ]
)
