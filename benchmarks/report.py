"""Benchmark timings as a Markdown table of ratios, and as a chart."""

import platform
from itertools import groupby
from pathlib import Path

from benchmarks.race import FASTEST
from fastreg._core.config import describe


def _duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def _row(ours, peers):
    ratios = {peer.contender: peer.seconds / ours.seconds for peer in peers}
    cells = [
        f"{peer.contender} {ratios[peer.contender]:.1f}x"
        + ("" if peer.error <= peer.tolerance else f" (error {peer.error:.0e})")
        for peer in peers
    ]
    if ratios:
        ratios[FASTEST] = min(ratios.values())
    verdicts = [
        f"{target:g}x {name}: {'met' if ratios[name] >= target else '**short**'}"
        for name, target in ours.targets.items()
        if name in ratios
    ]
    cost = _duration(ours.seconds) + ("" if ours.peak_mb is None else f", {ours.peak_mb:.1f} MB")
    return [ours.job, cost, f"{ours.error:.0e}", "; ".join(cells), "; ".join(verdicts)]


def _races(timings):
    """(fastreg's timing, the peers' timings) for each job."""
    for _, group in groupby(timings, lambda timing: timing.job):
        by_name = {timing.contender: timing for timing in group}
        if "fastreg" in by_name:
            yield by_name.pop("fastreg"), list(by_name.values())


def markdown_table(rows):
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def ratio_table(timings):
    header = ["job", "fastreg", "error", "speed-up over each peer", "target"]
    return markdown_table([header, *(_row(ours, peers) for ours, peers in _races(timings))])


def environment():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    facts = {"processor": names[0] if names else platform.processor(), **describe()}
    return "; ".join(f"{name}: {value}" for name, value in facts.items()) + "."
