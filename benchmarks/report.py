"""Benchmark timings as a Markdown table of ratios, and as a chart."""

import platform
from itertools import groupby
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.race import FASTEST
from fastreg._core.config import describe

MEASURED = Path(__file__).parents[1] / "docs/measured"
CHARTED = {
    "LinearRegression 1,000,000 x 20 C": "LinearRegression, 1,000,000 x 20",
    "Ridge 20,000 x 1,000 C": "Ridge, 20,000 x 1,000",
    "RidgeCV cv=None 20,000 x 200 C": "RidgeCV, 20,000 x 200",
    "QuantileRegressor 10,000 x 20": "QuantileRegressor, 10,000 x 20",
    "Lasso, wide, gap 1e-08": "Lasso, 500 x 10,000, gap 1e-8",
    "lasso_path, wide, 100 alphas": "lasso_path, 500 x 10,000",
    "LassoCV, wide, 5 folds": "LassoCV, 500 x 10,000",
    "LocallyWeightedRegression, 20,000 points, d=1": "local regression, 20,000 x 1",
    "LocallyWeightedRegression, 20,000 points, d=3": "local regression, 20,000 x 3",
    "lowess, 20,000 points": "lowess, 20,000 points",
    "L-BFGS, rosenbrock, 10,000 variables": "L-BFGS, 10,000 variables",
    "BFGS, rosenbrock, 100 variables": "BFGS, 100 variables",
    "curve_fit, 20 fits of 50 points": "curve_fit, 50 points",
    "curve_fit_many, 10,000 fits of 50 points": "curve_fit_many, 10,000 fits",
}
YARDSTICKS = {"X.T @ X"}  # timed for scale; they solve nothing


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


def draw_chart(timings, path):
    """The CHARTED jobs' speed-ups over their fastest peer."""
    races = {ours.job: (ours, peers) for ours, peers in _races(timings)}
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    ax = figure.add_subplot(xscale="log", xlabel="times faster than the fastest peer")
    for job, label in reversed(CHARTED.items()):
        ours, peers = races[job]
        peer = min((p for p in peers if p.contender not in YARDSTICKS), key=lambda p: p.seconds)
        ratio = peer.seconds / ours.seconds
        bar = ax.barh(label, ratio - 1, left=1, color="tab:blue")
        ax.bar_label(bar, [f"{ratio:.{int(ratio < 10)}f}x {peer.contender}"], padding=3)
    ax.set_xlim(1, 9000)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastreg"}):
        figure.savefig(path, metadata={"Date": None})


def environment():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    facts = {"processor": names[0] if names else platform.processor(), **describe()}
    return "; ".join(f"{name}: {value}" for name, value in facts.items()) + "."
