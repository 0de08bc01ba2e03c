"""The elastic net's settings, its grid of alphas, and its solution along them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastreg._core.arrays import Floats, Indices
from fastreg._core.parameters import (
    check_integer,
    check_option,
    check_penalties,
    check_real,
    reject,
)
from fastreg.linear.lasso.descent_path import PROHIBITIVE, DescentPath
from fastreg.linear.lasso.problem import Problem, unit_of

MAX_ALPHAS = 1_000_000


@dataclass(frozen=True)
class Settings:
    """Everything about an elastic net but its data, alpha and L1 ratio."""

    tol: float
    max_iter: int
    positive: bool
    penalty_factor: Floats
    standardize: bool

    def factors(self, problem: Problem) -> tuple[Floats, Floats]:
        """The factors of the L1 and L2 terms. Scaling a column is scaling its penalty."""
        if not self.standardize:
            return self.penalty_factor, self.penalty_factor
        scale = problem.deviations()
        return self.penalty_factor * scale, self.penalty_factor * scale * scale


def check_settings(
    owner: object,
    n_features: int,
    *,
    tol: Any,
    max_iter: Any,
    positive: bool,
    selection: Any,
    penalty_factor: Any = None,
    standardize: bool = False,
) -> Settings:
    check_option(owner, "selection", selection, ("cyclic", "random"))
    if penalty_factor is None:
        factors = np.ones(n_features)
    else:
        factors = check_penalties(owner, "penalty_factor", penalty_factor)
        if len(factors) != n_features:
            reject(owner, "penalty_factor", penalty_factor, f"of length {n_features}")
    return Settings(
        check_real(owner, "tol", tol),
        min(check_integer(owner, "max_iter", max_iter), 2**31),
        bool(positive),
        factors,
        bool(standardize),
    )


def check_alphas(owner: object, alphas: Any, eps: Any) -> int | Floats:
    """The length of an automatic grid, or the given alphas from largest to smallest."""
    check_real(owner, "eps", eps, ends="()")
    if isinstance(alphas, Real):
        return check_integer(owner, "alphas", alphas, 1, MAX_ALPHAS)
    return -np.sort(-check_penalties(owner, "alphas", alphas))


@dataclass(slots=True)
class Path:
    """Coefficients at several alphas: `values` has a row for each of `features`."""

    features: Indices
    values: Floats

    def dense(self, n_features: int, dtype: Any = np.float64) -> np.ndarray:
        coefs = np.zeros((n_features, self.values.shape[1]), dtype)
        coefs[self.features] = self.values
        return coefs

    def last(self, n_features: int) -> Floats:
        coef = np.zeros(n_features)
        coef[self.features] = self.values[:, -1]
        return coef


@dataclass(slots=True)
class Convergence:
    """The duality gap, the rounds taken and whether `tol` was met, at each alpha."""

    gaps: Floats
    rounds: Indices
    converged: np.ndarray
    tolerance: float


def solve_path(
    problem: Problem,
    settings: Settings,
    alphas: Floats,
    l1_ratio: float,
    *,
    target: int = 0,
    start: Floats | None = None,
    tick: Callable[[], object] | None = None,
) -> tuple[Path, Convergence]:
    unit = unit_of(problem.yy[target])
    members = problem.working_set(target, unit)
    solver = DescentPath(
        members, *settings.factors(problem), settings.positive, settings.tol, settings.max_iter
    )
    with problem.blas_limit():
        if start is not None:
            members.start_from((np.maximum(start, 0.0) if settings.positive else start) / unit)
        record, gaps, rounds, converged = solver.run(alphas, l1_ratio, problem.weight, unit, tick)
    features, values = record.table(members.n_features)
    values *= unit
    tolerance = settings.tol * problem.yy[target] / problem.weight
    return Path(features, values), Convergence(gaps, rounds, converged, tolerance)


def warn_unless_converged(reports: list[Convergence], stacklevel: int = 3) -> None:
    for report in reports:
        if not report.converged.all():
            warnings.warn(
                "Objective did not converge. You might want to increase the number of iterations. "
                f"Duality gap: {report.gaps[~report.converged].max():.3e}, "
                f"tolerance: {report.tolerance:.3e}",
                ConvergenceWarning,
                stacklevel=stacklevel,
            )
            return


def largest_l1(problem: Problem, settings: Settings) -> float:
    """The least alpha * l1_ratio at which every penalised coefficient is zero."""
    factor, _ = settings.factors(problem)
    correlations = problem.xy[0]
    if not factor.all():
        path, _ = solve_path(problem, settings, np.array([PROHIBITIVE]), 1.0)
        correlations = problem.correlations(path.last(len(factor)), 0)
    pulls = correlations if settings.positive else np.abs(correlations)
    penalised = (factor > 0) & (problem.square > 0)
    return float(np.max(pulls[penalised] / factor[penalised], initial=0.0)) / problem.weight


def alpha_grid(top_l1: float, l1_ratio: float, eps: float, count: int) -> Floats:
    if l1_ratio == 0:
        raise ValueError(
            "Automatic alpha grid generation is not supported for l1_ratio=0. Please supply a "
            "grid by providing your estimator with the appropriate `alphas=` argument."
        )
    if top_l1 == 0:  # every alpha gives the same model
        return np.full(count, np.finfo(np.float64).resolution)
    return top_l1 / l1_ratio * eps ** (np.arange(count) / max(count - 1, 1))
