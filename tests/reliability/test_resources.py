import contextlib
import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from fastreg import optimize
from tests.reliability.models import BY_NAME, predictions, problem

# The interpreter keeps the names of attributes that were looked up lately.
clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def assert_nothing_accumulates(job, *inputs):
    def held_after(repeats):
        for _ in range(repeats):
            job()
        gc.collect()
        clear_caches()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(item) for item in inputs]

    job()
    tracemalloc.start()
    try:
        held, references = zip(*map(held_after, [5, 10, 10]), strict=True)
    finally:
        tracemalloc.stop()
    assert references[-1] == references[0]
    # A leak grows in both spells, and a cache in one. The least vector here takes 2,400 bytes.
    assert np.diff(held).min() < 10 * 1000


@pytest.mark.parametrize("name", BY_NAME)
def test_repeated_and_refused_fits_leak_nothing(name):
    X, y = problem(name, 300, 70)
    spoilt = np.where(X > 2, np.nan, X)

    def job():
        predictions(name, X, y)
        with contextlib.suppress(ValueError):
            predictions(name, spoilt, y)

    assert_nothing_accumulates(job, X, y, spoilt)


@pytest.mark.parametrize(
    "solve",
    [
        lambda f, x: optimize.minimize(lambda w: (f(w) @ w, 3 * w**2), x, jac=True),
        lambda f, x: optimize.minimize(lambda w: f(w) @ w, x, method="L-BFGS"),
        lambda f, x: optimize.least_squares(f, x),
        lambda f, x: optimize.curve_fit(lambda t, a: f(a * t), x, x, [3]),
        lambda f, x: optimize.curve_fit_many(lambda t, a: f(a * t), x, np.array([x, x]), [3]),
    ],
)
def test_failed_callbacks_leak_nothing(solve):
    x, calls = np.linspace(1, 2, 300), [0]

    def fails_on_the_third_call(w):
        calls[0] += 1
        if calls[0] % 3 == 0:
            raise KeyError
        return w**2

    def job():
        with pytest.raises(KeyError):
            solve(fails_on_the_third_call, x)

    assert_nothing_accumulates(job, x, fails_on_the_third_call)


TOO_LARGE = """
import resource, numpy as np, psutil, fastreg
from fastreg.optimize import least_squares, minimize

X = np.random.default_rng(0).random((100, 100))
wide = np.broadcast_to(np.float32(1), (20_000, 20_000))
jobs = [
    lambda: fastreg.LinearRegression().fit(wide, wide[0]),
    lambda: fastreg.Lasso().fit(np.broadcast_to(np.int8(1), wide.shape), wide[0]),
    lambda: fastreg.Ridge().partial_fit(np.ones((1, 7900)), [1.0]).coef_,
    lambda: minimize(lambda x: (x @ x, 2 * x), np.ones(19_000), jac=True),
    lambda: least_squares(lambda x: np.resize(x, 10**6), np.ones(400)),
]
fastreg.Ridge().fit(X, X[0])
limit = psutil.Process().memory_info().vms + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for job in jobs:
    try:
        job()
    except MemoryError as error:
        print(error)
print(fastreg.Ridge().fit(X, X[0]).coef_.shape)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_jobs_beyond_a_memory_cap_say_what_they_needed_and_do_no_harm():
    lines = subprocess.check_output([sys.executable, "-c", TOO_LARGE], text=True, timeout=300)
    *errors, last = lines.splitlines()
    assert [line.startswith("Unable to allocate") for line in errors] == [True] * 5
    assert last == "(100,)"
