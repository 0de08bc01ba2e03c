"""Prints the table of speed ratios after a benchmark run."""

import pytest

from benchmarks.report import environment, ratio_table

_timings = []


@pytest.fixture
def record_timing():
    return _timings.append


def pytest_terminal_summary(terminalreporter):
    if _timings:
        terminalreporter.section("peer's time / fastreg's time")
        terminalreporter.write_line(f"{ratio_table(_timings)}\n\n{environment()}")
