"""Prints the table of speed ratios after a benchmark run."""

import pytest

from benchmarks.report import Timing, environment, ratio_table

_timings = []


@pytest.fixture(autouse=True)
def _keep_timing(benchmark):
    yield
    if benchmark.stats and benchmark.extra_info:
        _timings.append(Timing(benchmark.group, benchmark.stats["min"], **benchmark.extra_info))


def pytest_terminal_summary(terminalreporter):
    if _timings:
        terminalreporter.section("peer's time / fastreg's time")
        terminalreporter.write_line(f"{ratio_table(_timings)}\n\n{environment()}")
