import multiprocessing
import os
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info

from fastreg._core import threads as pool_module
from fastreg._core.threads import check_interrupt, parallel_map, row_blocks, thread_count
from tests.helpers import assert_interruptible


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def spin(_):
    while True:
        check_interrupt()


def squares():
    return parallel_map(lambda k: k * k, range(50))


def test_results_keep_their_order(threads):
    assert squares() == [k * k for k in range(50)]


def test_row_blocks_cover_the_range_evenly():
    assert row_blocks(10, 4) == [(0, 3), (3, 6), (6, 10)]
    assert row_blocks(0, 4) == []


def test_limit_follows_omp_num_threads_and_n_jobs(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == thread_count(-1) == thread_count(-9) == 1
    assert len(set(parallel_map(lambda _: threading.get_ident(), range(99)))) == 1
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert thread_count(1) == 1
    assert thread_count(10**6) == thread_count()


def test_nested_jobs_stay_on_their_thread():
    assert parallel_map(lambda _: thread_count(), range(4)) == [1] * 4


def test_a_failure_cancels_the_other_tasks():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda k: spin(k) if k else 1 / k, range(8))


def test_ctrl_c_stops_every_thread():
    assert_interruptible(lambda: parallel_map(spin, range(8)))
    assert squares()[7] == 49


def test_blas_is_limited_inside_and_restored_after_overlapping_jobs():
    before = blas_threads()
    assert parallel_map(lambda _: set(blas_threads()), range(3)) == [{1}] * 3
    with ThreadPoolExecutor(4) as users:
        list(users.map(lambda _: parallel_map(lambda _: blas_threads(), range(3)), range(8)))
    assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_pool_works_after_fork():
    expected = squares()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares).get(60) == expected


def test_progress_bar_counts_tasks(capsys):
    assert parallel_map(abs, [-1, -2, -3], progress="folds") == [1, 2, 3]
    assert "3/3" in capsys.readouterr().err


def test_a_helper_that_never_started_does_not_keep_the_data_alive(monkeypatch):
    queued = []

    def never_start(work):
        queued.append(work)
        return Future()

    monkeypatch.setattr(pool_module._shared.pool, "submit", never_start)
    monkeypatch.setattr(pool_module, "thread_count", lambda _: 2)
    data = np.arange(3.0)
    watch = weakref.ref(data)
    assert parallel_map(data.item, [0, 2]) == [0, 2]
    del data
    assert queued
    assert watch() is None
