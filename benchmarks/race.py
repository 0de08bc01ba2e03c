"""A job on which fastreg and its peers are timed side by side."""

import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import pytest

FASTEST = "fastest peer"
LONG_RUN = 3.0  # seconds; a call that takes longer is timed only once
COMPILE_ON_FIRST_CALL = {"skglm"}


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


@dataclass(frozen=True)
class Timing:
    job: str
    contender: str
    seconds: float
    error: float
    tolerance: float
    targets: Mapping[str, float]
    peak_mb: float | None


@lru_cache(maxsize=1)
def _data(job):
    return job.data()


def _peak_megabytes(call):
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
    def test(job, name, benchmark, record_timing):
        data, contender = _data(job), job.contenders[name]
        time.sleep(0.2)  # the last contender's BLAS threads are still spinning
        started = time.perf_counter()
        result = contender(*data)
        seconds = time.perf_counter() - started
        if seconds < LONG_RUN or name in COMPILE_ON_FIRST_CALL:
            benchmark.group = job.name
            rounds = max(2, min(2000, int(0.6 / seconds)))
            result = benchmark.pedantic(contender, data, rounds=rounds)
            seconds = min(seconds, benchmark.stats["min"])
        error = float(job.error(result, *data))
        measure_memory = job.memory and name == "fastreg"
        peak_mb = _peak_megabytes(lambda: contender(*data)) if measure_memory else None
        record_timing(Timing(job.name, name, seconds, error, job.tolerance, job.targets, peak_mb))
        assert name != "fastreg" or error <= job.tolerance

    return test
