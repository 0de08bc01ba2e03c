"""Least squares on Dask arrays: speed in memory, and memory on a cluster."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster

import fastreg
from benchmarks.race import Job, Timing, race

ROWS_PER_BLOCK = 100_000


def noisy_rows(n, p):
    rng = da.random.default_rng(0)
    X = rng.standard_normal((n, p), chunks=(ROWS_PER_BLOCK, p))
    signal = X.map_blocks(np.dot, np.linspace(-1, 1, p), drop_axis=1)
    return X, signal + rng.standard_normal(n, chunks=ROWS_PER_BLOCK)


def error(coef, X, y):
    """The mean gradient, which for these columns is about the distance from the optimum."""
    residual = y - X.map_blocks(np.dot, coef, drop_axis=1)
    return float(abs((X * residual[:, None]).mean(axis=0)).max())


def fit(X, y):
    return fastreg.LinearRegression(fit_intercept=False).fit(X, y).coef_


test_in_memory = race(
    [
        Job(
            "LinearRegression, Dask array in memory, 4,000,000 x 25",
            lambda: tuple(array.persist() for array in noisy_rows(4_000_000, 25)),
            {
                "fastreg": fit,
                "dask lstsq": lambda X, y: da.linalg.lstsq(X, y)[0].compute(),
            },
            error,
            1e-10,
            {"dask lstsq": 10},
        )
    ]
)


def fit_on_small_workers():
    """Run in a fresh process, whose peak memory is then the client's."""
    peaks, done, client = [], threading.Event(), psutil.Process()

    def watch():
        while not done.wait(0.02):
            peaks.append(client.memory_info().rss)

    threading.Thread(target=watch).start()
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "700MB"}
    try:
        with LocalCluster(host="127.0.0.1", dashboard_address=None, **limits) as c, Client(c):
            X, y = noisy_rows(20_000_000, 25)
            worst = error(fit(X, y), X, y)
    finally:
        done.set()
    print(worst, max(peaks) / 1e6)


def test_4_gb_on_two_workers_of_700_mb(record_timing):
    command = [sys.executable, "-m", "benchmarks.bench_dask"]
    started = time.perf_counter()
    output = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    seconds, (worst, peak_mb) = time.perf_counter() - started, map(float, output.split())
    job = (
        "LinearRegression, 4 GB on two workers of 700 MB, with start-up and check; client's memory"
    )
    record_timing(Timing(job, "fastreg", seconds, worst, 1e-10, {}, peak_mb))
    assert worst <= 1e-10
    assert peak_mb < 300


if __name__ == "__main__":
    fit_on_small_workers()
