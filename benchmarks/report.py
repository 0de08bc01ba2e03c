"""Benchmark timings as a Markdown table of ratios."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby

from threadpoolctl import threadpool_info

from benchmarks.race import FASTEST
from fastreg._core import simd, threads


@dataclass
class Timing:
    job: str
    seconds: float
    contender: str
    error: float
    tolerance: float
    targets: dict
    peak_mb: float | None = None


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


def ratio_table(timings):
    rows = [["job", "fastreg", "error", "speed-up over each peer", "target"], ["---"] * 5]
    for _, group in groupby(timings, lambda timing: timing.job):
        by_name = {timing.contender: timing for timing in group}
        if "fastreg" in by_name:
            rows.append(_row(by_name.pop("fastreg"), list(by_name.values())))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def environment():
    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    return (
        f"{platform.machine()}, {threads.thread_count()} threads, level {simd.level}, "
        f"BLAS kernel {'/'.join(map(str, kernels))}; "
        f"Python {platform.python_version()}, {packages}."
    )
