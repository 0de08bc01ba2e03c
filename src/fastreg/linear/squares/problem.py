"""The data of a least squares problem, and the form of its solution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.inputs import reject_non_finite
from fastreg._core.precision import EPSILON, SINGLE_EPSILON
from fastreg.linear.design import Design
from fastreg.linear.moments import column_moments, heaviest_row
from fastreg.linear.squares.reduction import Reduction


def rounding_of(dtype: np.dtype[Any], alpha: float) -> float:
    """The relative rounding of X that may hide a dependence between its columns.

    A penalty makes the answer unique, so the values then count as they stand.
    """
    return SINGLE_EPSILON if alpha == 0 and dtype.itemsize == 4 else EPSILON


@dataclass(slots=True)
class Problem:
    """Minimise sum_i weight_i (y_i - x_i w - b)^2 + alpha |w|^2 for each column y of Y.

    The design holds X and the weights, and has no center. b is zero unless `centred`.
    """

    design: Design
    Y: Floats
    centred: bool

    @property
    def is_wide(self) -> bool:
        """Whether there are too few rows to determine the coefficients."""
        return self.design.n_features > self.design.n_samples - self.centred

    def epsilon(self, alpha: float) -> float:
        return rounding_of(self.design.X.dtype, alpha)

    def reweighted(self, weights: Floats) -> "Problem":
        return Problem(self.design.variant(None, weights), self.Y, self.centred)

    def for_targets(self, chosen: Indices) -> "Problem":
        """`chosen` ascends."""
        if len(chosen) == self.Y.shape[1]:
            return self
        return Problem(self.design, self.Y.take(chosen, axis=1), self.centred)


@dataclass(slots=True)
class Solution:
    """Coefficients with one row for each target, and what the solver learnt on the way."""

    coef: Floats
    intercept: Floats
    reduction: Reduction | None = None
    residual_squares: Floats | None = None
    # A matrix with the singular values of the centred design, when there is no reduction.
    root: Floats | None = None
    iterations: list[int] | None = None
    # The route taken, by its name in `Ridge.solver_`.
    solver: str = "cholesky"


@dataclass(slots=True)
class Centred:
    """A problem with its weighted means taken out, or as it stands if it has no intercept."""

    design: Design
    # sqrt(weights) * (Y - mean)
    targets: Floats
    # The norms of the design's columns.
    norms: Floats
    weight: float
    # The mean of [X Y]; the design is centred at the origin, which is within rounding of it.
    origin: Floats
    offset: Floats

    def intercepts(self, coef: Floats) -> Floats:
        """The intercepts for `coef`, whose last two axes are targets and features."""
        p = self.design.n_features
        origin, offset = self.origin, self.offset
        return (origin[p:] - coef @ origin[:p]) + (offset[p:] - coef @ offset[:p])


def centre(problem: Problem) -> Centred:
    """Find the means in a pass over the data. Raises ValueError if they are not finite."""
    design, weights = problem.design, problem.design.weights
    weight = design.n_samples if weights is None else float(weights.sum())
    with np.errstate(all="ignore"):
        if problem.centred:
            x_origin, x_offset, squares = column_moments(design, weight)
        else:
            x_origin, x_offset, squares = design.center, design.center, design.column_sums()[1]
        y_origin, y_offset, targets = centre_targets(problem)
        if not np.isfinite(squares.sum() + np.einsum("ij,ij", targets, targets)):
            reject_non_finite(X=design.X, y=problem.Y)
    origin, offset = np.append(x_origin, y_origin), np.append(x_offset, y_offset)
    norms = np.sqrt(np.maximum(squares, 0))
    return Centred(design.variant(x_origin, weights), targets, norms, weight, origin, offset)


def centre_targets(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """The origin and offset of the mean of Y, and the centred, weighted Y."""
    design, Y = problem.design, problem.Y
    origin = Y[heaviest_row(design)].copy() if problem.centred else np.zeros(Y.shape[1])
    targets = Y - origin
    offset = mean_of_rows(targets, design.weights) if problem.centred else origin
    targets -= offset
    if design.root_weights is not None:
        targets *= design.root_weights[:, None]
    return origin, offset, targets


def mean_of_rows(Y: Floats, weights: Floats | None) -> Floats:
    return np.einsum("ij->j", Y) / len(Y) if weights is None else weights @ Y / weights.sum()


def group_by_alpha(alphas: Floats) -> list[tuple[float, np.ndarray]]:
    """Each distinct penalty, lowest first, with the numbers of the targets that have it."""
    return [(alpha, np.flatnonzero(alphas == alpha)) for alpha in sorted(set(alphas.tolist()))]
