"""Prints the table of speed ratios after a benchmark run."""

import pytest

from benchmarks.report import MEASURED, draw_chart, environment, ratio_table

_timings = []


@pytest.fixture
def record_timing():
    return _timings.append


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="rewrite docs/measured")


def pytest_terminal_summary(terminalreporter, config):
    if _timings:
        terminalreporter.section("peer's time / fastreg's time")
        table = f"{ratio_table(_timings)}\n\nMeasured with {environment()}\n"
        terminalreporter.write(table)
        if config.getoption("--write-docs"):
            (MEASURED / "jobs.md").write_text(table)
            draw_chart(_timings, MEASURED / "speed-ups.svg")
