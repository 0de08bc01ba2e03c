import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info

import fastreg
from fastreg._core.threads import thread_count
from tests.reliability.models import predictions, problem

# Each is large enough to use the pool.
SHAPES = {
    "LinearRegression": (60_000, 20),
    "RidgeCV": (5000, 100),
    "LassoCV": (200, 3000),
    "QuantileRegressor": (30_000, 10),
    "LocallyWeightedRegression": (3000, 3),
    "Loess": (50_000, 1),
    "curve_fit_many": (3000, 40),
}


def answer(name):
    X, y = problem(name, *SHAPES[name])
    if name == "curve_fit_many":
        return fastreg.optimize.curve_fit_many(lambda x, a: a * x, np.arange(40), X, [1]).params
    return predictions(name, X, y)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture(scope="module")
def assert_unchanged():
    expected, before = list(map(answer, SHAPES)), blas_threads()

    def check(answers):
        for found, wanted in zip(answers, expected, strict=True):
            assert_allclose(found, wanted, atol=1e-10)
        assert blas_threads() == before

    return check


def test_several_threads_at_once(assert_unchanged):
    with ThreadPoolExecutor(len(SHAPES)) as users:
        answers = list(users.map(answer, SHAPES, timeout=300))
    assert_unchanged(answers)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_after_fork(assert_unchanged):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_unchanged(pool.map_async(answer, SHAPES).get(300))


def test_joblib_workers_keep_to_their_share(assert_unchanged, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    with parallel_config("loky", inner_max_num_threads=1), Parallel(2, timeout=300) as parallel:
        assert parallel(delayed(thread_count)() for _ in range(2)) == [1, 1]
        assert_unchanged(parallel(delayed(answer)(name) for name in SHAPES))
