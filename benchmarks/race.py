"""A job on which fastreg and its peers are timed side by side."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import pytest

FASTEST = "fastest peer"


@dataclass(frozen=True, eq=False)
class Job:
    """Each contender is called as ``contender(*data())``; one is named "fastreg".

    ``error(result, *data())`` measures an answer independently of the solver that gave it.
    fastreg fails the benchmark above `tolerance`; a peer is only marked in the table.
    `targets` maps a peer's name, or FASTEST, to the speed-up aimed for. `memory` asks for
    fastreg's peak allocation as well.
    """

    name: str
    data: Callable[[], tuple]
    contenders: Mapping[str, Callable]
    error: Callable[..., float]
    tolerance: float
    targets: Mapping[str, float] = field(default_factory=dict)
    memory: bool = False


@lru_cache(maxsize=1)
def _data(job):
    return job.data()


def _peak_megabytes(call):
    import tracemalloc

    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def race(jobs):
    """A test function that times every contender of every job."""
    entries = [
        pytest.param(job, name, id=f"{job.name}: {name}") for job in jobs for name in job.contenders
    ]

    @pytest.mark.parametrize(("job", "name"), entries)
    def test(job, name, benchmark):
        data, contender = _data(job), job.contenders[name]
        time.sleep(0.3)  # the last contender's BLAS threads are still spinning
        started = time.perf_counter()
        contender(*data)  # lets peers compile
        first = time.perf_counter() - started
        rounds = 1 if first > 5 else max(3, min(2000, int(0.5 / first)))
        result = benchmark.pedantic(contender, data, rounds=rounds)
        error = float(job.error(result, *data))
        benchmark.group = job.name
        benchmark.extra_info.update(
            contender=name, error=error, tolerance=job.tolerance, targets=dict(job.targets)
        )
        if name == "fastreg":
            if job.memory:
                benchmark.extra_info["peak_mb"] = _peak_megabytes(lambda: contender(*data))
            assert error <= job.tolerance

    return test
