"""The knots of a least angle path."""

import sys
import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from fastreg._core.arrays import Floats
from fastreg._core.parameters import check_integer
from fastreg.linear.lasso.elastic import Path
from fastreg.linear.lasso.homotopy import Homotopy
from fastreg.linear.lasso.problem import Problem


@dataclass(frozen=True)
class Knots:
    alphas: Floats
    path: Path
    active: list[int]
    stalled: bool  # short of the requested alpha, though steps were left


def check_max_steps(owner: object, max_iter: Any) -> int:
    if max_iter is None:
        return sys.maxsize
    return min(check_integer(owner, "max_iter", max_iter, 0), sys.maxsize)


def trace_knots(
    problem: Problem,
    max_rank: int,
    alpha_min: float,
    max_steps: int,
    *,
    positive: bool,
    lasso: bool = True,
    target: int = 0,
) -> Knots:
    """Follow the path down to `alpha_min`. No more than `max_rank` columns are independent."""
    members, l1_min = problem.working_set(target), alpha_min * problem.weight
    with problem.blas_limit():
        record, penalties, active = Homotopy(members, lasso, positive, max_rank).run(
            l1_min, max_steps
        )
    alphas, finished = penalties / problem.weight, penalties[-1] <= l1_min
    if finished:
        alphas[-1] = alpha_min
    path = Path(*record.table(members.n_features))
    return Knots(alphas, path, active, not finished and len(alphas) <= max_steps)


def warn_if_short(paths: list[Knots], alpha_min: float | None) -> None:
    """Warn of a path that stalled or, unless `alpha_min` is None, did not get there."""
    for knots in paths:
        if knots.stalled or (alpha_min is not None and knots.alphas[-1] > alpha_min):
            cause = (
                "rounding left tied features unresolved" if knots.stalled else "max_iter ran out"
            )
            warnings.warn(
                f"The LARS path stopped early, at alpha={knots.alphas[-1]:.3e}: {cause}.",
                ConvergenceWarning,
                stacklevel=3,
            )
            return
