"""Checks that time and memory grow as documented when a job is made ten times as large."""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np

import fastreg
from benchmarks.bench_curve_fit import START, peak, peaks
from benchmarks.bench_local import cube
from benchmarks.bench_minimize import chain
from benchmarks.designs import correlated, word_counts
from benchmarks.report import MEASURED, environment, markdown_table
from fastreg.optimize import curve_fit, curve_fit_many, minimize

# The larger job leaves the caches, may sort, and may need a few more iterations.
TIME_SLACK, MEMORY_SLACK = 3, 1.5


def tall(n):
    return correlated(n, 30, 0.6, 10)


def wide(p):
    return correlated(200, p, 0.6, 10)


def sparse(n):
    return word_counts(n, 20_000, 20)


line, square = partial(cube, d=1), partial(cube, d=2)


def one_peak(points):
    x, Y = peaks(points, 1)
    return x, Y[0], START


def start(n):
    return (np.random.default_rng(0).normal(size=n),)


def smooth(model):
    return lambda X, y: model.fit(X, y).predict(X)


def twenty_steps(method):
    return lambda x: minimize(chain, x, method=method, jac=True, options={"maxiter": 20})


# name: (what grows, its usual size, the data, the job, the powers of time and memory)
JOBS = {
    "LinearRegression": ("rows", 100_000, tall, fastreg.LinearRegression().fit, 1, 1),
    "Ridge": ("columns", 10_000, wide, fastreg.Ridge().fit, 1, 1),
    "Ridge, sparse": ("rows", 20_000, sparse, fastreg.Ridge(10).fit, 1, 1),
    "RidgeCV": ("rows", 100_000, tall, fastreg.RidgeCV().fit, 1, 1),
    "RidgeCV, 5 folds": ("rows", 100_000, tall, fastreg.RidgeCV(cv=5).fit, 1, 1),
    "PolynomialRegression": (
        "points",
        300_000,
        line,
        fastreg.PolynomialRegression(5).fit,
        1,
        1,
    ),
    "QuantileRegressor": ("rows", 20_000, tall, fastreg.QuantileRegressor(alpha=0).fit, 1, 1),
    "Lasso": ("columns", 10_000, wide, fastreg.Lasso(0.2).fit, 1, 1),
    "Lasso, sparse": ("rows", 20_000, sparse, fastreg.Lasso(0.001).fit, 1, 1),
    "LassoCV": ("rows", 100_000, tall, fastreg.LassoCV().fit, 1, 1),
    "LassoLarsCV": ("columns", 2000, wide, fastreg.LassoLarsCV().fit, 1, 1),
    "lowess": ("points", 100_000, line, lambda X, y: fastreg.lowess(y, X[:, 0]), 1, 1),
    "Gaussian LWLR, d=2": (
        "points",
        20_000,
        square,
        smooth(fastreg.LocallyWeightedRegression(0.05)),
        1,
        1,
    ),
    "Loess, d=2": ("points", 3000, square, smooth(fastreg.Loess(0.3)), 2, 1),
    "L-BFGS, 20 steps": ("variables", 100_000, start, twenty_steps("L-BFGS"), 1, 1),
    "BFGS, 20 steps": ("variables", 400, start, twenty_steps("BFGS"), 2, 2),
    "curve_fit": ("points", 100_000, one_peak, partial(curve_fit, peak), 1, 1),
    "curve_fit_many": (
        "fits",
        5000,
        lambda n: peaks(50, n),
        lambda x, Y: curve_fit_many(peak, x, Y, START),
        1,
        1,
    ),
}


def cost(job, data):
    """The least seconds of three runs, and the peak bytes allocated."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        job(*data)
        seconds.append(time.perf_counter() - started)
    tracemalloc.start()
    job(*data)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([min(seconds), peak_bytes])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write-docs", action="store_true", help="rewrite docs/measured")
    options, failed = parser.parse_args(), False
    rows = [["job", "ten times", "time: bound", "measured", "memory: bound", "measured"]]
    for name, (grown, size, data, job, time_power, memory_power) in JOBS.items():
        seconds, memory = cost(job, data(10 * size)) / cost(job, data(size))
        exceeds = seconds > TIME_SLACK * 10**time_power or memory > MEMORY_SLACK * 10**memory_power
        failed |= exceeds
        figures = [10**time_power, round(seconds, 1), 10**memory_power, round(memory, 1)]
        label = name + " **exceeds**" * bool(exceeds)
        rows.append([label, f"{size:,} {grown}", *(f"{figure:g}x" for figure in figures)])
    text = f"{markdown_table(rows)}\n\nMeasured with {environment()}"
    print(text)
    if options.write_docs:
        (MEASURED / "growth.md").write_text(f"{text}\n")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
