"""The thread pool that runs ``nogil`` kernels, and the BLAS limit that goes with it.

OpenMP is avoided: libgomp hangs after ``fork``, and macOS wheels would have to bundle a runtime.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache, partial
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

_UNLIMITED = nullcontext()


class _Cancelled(Exception):
    """Unwinds a task whose job has failed or been interrupted elsewhere."""


class _CurrentJob(threading.local):
    # The exceptions of the parallel job that this thread is working on, if there is one.
    failures: list[BaseException] | None = None


class _SharedState:
    """Everything that a forked child must replace."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fastreg")
        self.blas_lock = threading.Lock()
        self.blas_limit = ExitStack()


_job = _CurrentJob()
_shared = _SharedState()


def _reset_after_fork() -> None:
    global _job, _shared
    _shared.blas_limit.close()
    _job, _shared = _CurrentJob(), _SharedState()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


@cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  (a controller sees only the libraries loaded before it)

    return ThreadpoolController().select(user_api="blas")


class SingleThreadedBlas:
    """A context that holds BLAS to one thread.

    The limit is process-wide, and threadpoolctl lets only the thread that set it lift it. So of
    several overlapping contexts one owns the limit, and the others take over with `renew`.
    """

    def __enter__(self) -> Self:
        self._shared, self._owner = _shared, False
        self.renew()
        return self

    def renew(self) -> None:
        if self._shared.blas_lock.acquire(blocking=False):
            self._owner = True
            self._shared.blas_limit.enter_context(_blas_controller().limit(limits=1))

    def __exit__(self, *exception: object) -> None:
        if self._owner:
            self._shared.blas_limit.close()
            self._shared.blas_lock.release()


def blas_threads_for(size: float, threaded_from: int = 24) -> AbstractContextManager[object]:
    """Holds BLAS to one thread while it factors a square of this side, if that is quicker.

    Its threads gain little on a small square, and then spin against those of the next pass.
    Below `threaded_from` it starts none anyway.
    """
    return SingleThreadedBlas() if threaded_from < size <= 600 else _UNLIMITED


def thread_count(n_jobs: int | None = None) -> int:
    """Threads that a job may use: one inside another job, else what `n_jobs` asks for.

    None is the library's limit, the usable CPUs capped by ``OMP_NUM_THREADS``. A negative
    number counts back from that limit, as in joblib.
    """
    if _job.failures is not None:
        return 1
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, cpus)
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    limit = min(cpus, int(requested) or cpus) if requested.isdigit() else cpus
    return limit if n_jobs is None else max(1, limit + 1 + n_jobs)


def check_interrupt() -> None:
    """Raise if the work should stop. Long kernels call this, with the GIL, every few ms.

    Entering any Python function runs the signal handlers in the main thread; the other
    threads learn of Ctrl-C through their job.
    """
    if _job.failures:
        raise _Cancelled


def row_blocks(length: int, size: int) -> list[tuple[int, int]]:
    """Split ``range(length)`` into nearly equal (start, stop) of at most `size`."""
    if 0 < length <= size:
        return [(0, length)]
    count = -(-length // max(size, 1))
    return [(length * k // count, length * (k + 1) // count) for k in range(count)]


def parallel_map(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = None,
    *,
    progress: str | None = None,
) -> list[Result]:
    """``[function(task) for task in tasks]``, shared between this thread and the pool.

    Split work by its size alone, never by the number of threads, so that the answer does not
    depend on them. The first exception stops the job and is raised here once no task is
    running. `progress` labels a progress bar.
    """
    if progress is not None:
        return _map_with_progress(function, tasks, n_jobs, progress)
    if len(tasks) <= 1 or _job.failures is not None:
        check_interrupt()
        return [function(task) for task in tasks]

    results: list[Any] = [None] * len(tasks)
    failures: list[BaseException] = []
    queue, work_list = iter(range(len(tasks))), [partial(function, task) for task in tasks]

    def work(blas: SingleThreadedBlas | None = None) -> None:
        try:
            _job.failures = failures
            for index in queue:
                check_interrupt()
                if blas:
                    blas.renew()
                results[index] = work_list[index]()
        except BaseException as error:
            failures.append(error)
        finally:
            _job.failures = None

    with SingleThreadedBlas() as blas:
        helpers = []
        try:
            for _ in range(min(thread_count(n_jobs), len(tasks)) - 1):
                helpers.append(_shared.pool.submit(work))
            work(blas)
            # A helper still queued behind another caller's job has nothing left to do.
            wait([helper for helper in helpers if not helper.cancel()])
        except BaseException as error:
            failures.append(error)
            wait([helper for helper in helpers if not helper.cancel()])
    work_list.clear()  # a cancelled helper stays queued for a while, and would keep the data alive
    if failures:
        try:
            raise failures[0]
        finally:
            failures.clear()  # the traceback refers back to this list
    return results


def _map_with_progress(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None, label: str
) -> list[Result]:
    from tqdm import tqdm

    def counted(task: Task) -> Result:
        result = function(task)
        with bar.get_lock():
            bar.update()
        return result

    with tqdm(total=len(tasks), desc=label) as bar:
        return parallel_map(counted, tasks, n_jobs)
