"""Times random problems beside the fastest peer, checks the answers, and lists the worst first."""

import argparse
import os
import time
import warnings
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.report import MEASURED, environment, markdown_table
from benchmarks.sweep import linear, nonlinear
from fastreg._core.threads import thread_count

FAMILIES = linear.FAMILIES | nonlinear.FAMILIES


@dataclass
class Outcome:
    family: str
    description: str
    seconds: float
    peer: str
    ratio: float
    right: bool


def fastest_run(run):
    time.sleep(0.12)  # the last contender's BLAS threads are still spinning
    times = []
    while not times or (sum(times) < 0.04 or (len(times) < 3 and sum(times) < 0.6)):
        started = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - started)
    return min(times), result


def measure(family, seed, number, all_threads):
    rng = np.random.default_rng([seed, list(FAMILIES).index(family), number])
    case = FAMILIES[family](rng)
    threads = 1 if rng.random() < 0.3 else all_threads
    # Peers written in Rust or on Intel's libraries keep all their threads.
    os.environ["OMP_NUM_THREADS"] = str(threads)
    with threadpool_limits(threads):
        runs = {name: fastest_run(run) for name, run in case.contenders.items()}
    seconds, ours = runs.pop("fastreg")
    peer = min(runs, key=lambda name: runs[name][0])
    right = case.loss(ours) <= min(case.loss(result) for _, result in runs.values()) + case.slack
    description = f"{case.description}, {threads} thread{'s' * (threads > 1)} (draw {number})"
    return Outcome(family, description, seconds, peer, runs[peer][0] / seconds, bool(right))


def report(outcomes, seed, worst):
    families = [["family", "problems", "median speed-up", "least", "answers as good as the peers'"]]
    for family in dict.fromkeys(outcome.family for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.family == family]
        ratios, right = [outcome.ratio for outcome in own], sum(outcome.right for outcome in own)
        families.append(
            [family, len(own), f"{np.median(ratios):.1f}x", f"{min(ratios):.1f}x", right]
        )
    cases = [["worst cases", "fastreg", "fastest peer", "speed-up"]] + [
        [
            o.description + " **wrong**" * (not o.right),
            f"{1e3 * o.seconds:.3g} ms",
            o.peer,
            f"{o.ratio:.2f}x",
        ]
        for o in sorted(outcomes, key=lambda outcome: (outcome.right, outcome.ratio))[:worst]
    ]
    return f"{markdown_table(families)}\n\n{markdown_table(cases)}\n\nSeed {seed}; {environment()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20, help="problems for each family")
    parser.add_argument("--worst", type=int, default=12, help="how many cases to list")
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--write-docs", action="store_true", help="rewrite docs/measured")
    parser.add_argument("--page", default="sweep", help="the page there to rewrite")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threads = thread_count()
    outcomes = [
        measure(family, options.seed, number, threads)
        for family in options.family or FAMILIES
        for number in range(options.count)
    ]
    os.environ["OMP_NUM_THREADS"] = str(threads)
    text = report(outcomes, options.seed, options.worst)
    print(text)
    if options.write_docs:
        (MEASURED / f"{options.page}.md").write_text(f"{text}\n")
    raise SystemExit(not all(outcome.right for outcome in outcomes))


if __name__ == "__main__":
    main()
