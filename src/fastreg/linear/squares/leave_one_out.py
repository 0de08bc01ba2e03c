"""The exact leave-one-out errors of ridge regression: e_i / (1 - h_ii), for every penalty.

Both are split into their unpenalised value and what the penalty adds, with
d = alpha / (s^2 + alpha):

    e = e0 + U (d * U'y)        1 - h_ii = free_i + sum_k U_ik^2 d_k

so that nothing cancels when alpha is small.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.simd import kernel
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.squares.problem import Problem, centre_targets
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.spectrum import Decomposition, Spectrum

_BLOCK_ELEMENTS = 1 << 16
_MAX_TASKS = 64
# The most values in a table with an entry for each penalty.
_TABLE_ELEMENTS = 1 << 23
# 1 - h_ii must be this many times its error, or it is found another way.
_SIGNIFICANCE = 1e6
# Entries of the hat matrix within this many times the error of U are zero.
_ROUNDING = 30


def alpha_batches(count: int, values_each: int) -> list[slice]:
    """Batches of penalties whose tables stay small."""
    return [slice(*ends) for ends in row_blocks(count, _TABLE_ELEMENTS // max(values_each, 1))]


class Interpolated(NamedTuple):
    """Rows whose leverage is within rounding of one, with their entries of U."""

    rows: Indices
    left: Floats
    constant: Floats


class LeaveOneOut:
    """The errors, times the roots of the weights, for a problem whose rows all have weight.

    If the problem is only a part of the rows, `whole` is the reduction of them all.
    """

    def __init__(
        self, problem: Problem, spectrum: Spectrum, whole: Reduction | None = None
    ) -> None:
        self.spectrum, self.design = spectrum, problem.design
        self.complete = spectrum.complete and whole is None
        p, roots = self.design.n_features, self.design.root_weights
        roots = np.broadcast_to(1.0, len(problem.Y)) if roots is None else roots
        if whole is None:
            self.targets, weight = centre_targets(problem)[2], np.square(roots).sum()
        else:
            self.targets = (problem.Y - whole.origin[p:] - whole.offset[p:]) * roots[:, None]
            weight = whole.weight
        # The column of U that belongs to the intercept.
        self.constant = roots * (problem.centred / np.sqrt(weight))

    def squared_errors(self, alphas: Floats) -> Floats:
        """Their sums over the rows, of shape (alphas, targets)."""
        batches = alpha_batches(len(alphas), self.spectrum.projections.size)
        return np.vstack([self._sweep_all(alphas[batch], None) for batch in batches])

    def errors(self, alphas: Floats) -> Iterator[Floats]:
        """An array of shape (rows, targets) for each penalty in turn."""
        n, k = self.targets.shape
        for batch in alpha_batches(len(alphas), n * k):
            table = np.empty((n, len(alphas[batch]), k))
            self._sweep_all(alphas[batch], table)
            yield from table.transpose(1, 0, 2)

    def _sweep_all(self, alphas: Floats, table: Floats | None) -> Floats:
        totals, rest = self.sweep(alphas, table)
        if rest is not None:
            errors = interpolated_errors(self.spectrum, alphas, rest, self.hat_sums(rest))
            totals += np.square(errors).sum(axis=0)
            if table is not None:
                table[rest.rows] = errors
        return totals

    def sweep(
        self, alphas: Floats, table: Floats | None = None
    ) -> tuple[Floats, Interpolated | None]:
        """The sums of squared errors, and the rows that had to be left out of them."""
        spectrum, (n, k), m = self.spectrum, self.targets.shape, len(alphas)
        damping, damped = _damp(spectrum, alphas)
        finish_errors = kernel("fastreg.linear.squares.press").finish_errors
        weakest, threshold = alphas.argmin(), min(_SIGNIFICANCE * spectrum.noise, 0.1)

        def sweep_block(start: int, stop: int) -> tuple[Floats, Indices]:
            left, doubtful = spectrum.left_vectors(start, stop), np.zeros(0, np.intp)
            errors = (damped.T @ left.T).reshape(m, k, -1)
            residuals = np.zeros(errors.shape[1:])
            if not self.complete:
                residuals += self._residuals(start, stop, left).T
            left *= left
            complements = damping.T @ left.T
            if not self.complete:
                complements += 1 - self.constant[start:stop] ** 2 - left @ np.ones(len(damping))
                doubtful = np.flatnonzero(complements[weakest] < threshold)
                complements[:, doubtful] = np.inf
            totals = finish_errors(errors, residuals, complements)
            if table is not None:
                table[start:stop] = errors.transpose(2, 0, 1)
            return totals, start + doubtful

        def sweep_task(task: tuple[int, int]) -> tuple[Floats, Indices]:
            first, last = task
            blocks = row_blocks(last - first, height)
            return _combine([sweep_block(first + start, first + stop) for start, stop in blocks])

        height = max(_BLOCK_ELEMENTS // max(self.design.n_features, m * k), 256 // k, 32)
        if self.complete:
            height = max(height, _BLOCK_ELEMENTS // max(n, m * k))
        tasks = row_blocks(n, max(height, -(-n // _MAX_TASKS)))
        totals, rows = _combine(parallel_map(sweep_task, tasks, self.design.n_jobs))
        if len(rows) == 0:
            return totals, None
        left = np.vstack([spectrum.left_vectors(i, i + 1) for i in rows])
        return totals, Interpolated(rows, left, self.constant[rows])

    def _residuals(self, start: int, stop: int, left: Floats) -> Floats:
        return self.targets[start:stop] - left @ self.spectrum.projections.T

    def hat_sums(self, chosen: Interpolated) -> Floats:
        """For each chosen row i, h (1 - h) and then h e0_i for each target.

        The hat matrix H is a projection, so these are sums over the other rows j, of H_ij^2 and
        of -H_ij e0_j, in which nothing cancels.
        """
        sums = np.zeros((len(chosen.rows), 1 + self.targets.shape[1]))
        for start, stop in row_blocks(len(self.targets), 1024):
            left = self.spectrum.left_vectors(start, stop)
            hat = chosen.left @ left.T + np.outer(chosen.constant, self.constant[start:stop])
            hat[chosen.rows[:, None] == np.arange(start, stop)] = 0
            sums[:, 0] += (hat**2).sum(axis=1)
            sums[:, 1:] -= hat @ self._residuals(start, stop, left)
        return sums


def interpolated_errors(
    spectrum: Spectrum | Decomposition, alphas: Floats, chosen: Interpolated, hat_sums: Floats
) -> Floats:
    """The errors of the chosen rows, of shape (rows, alphas, targets)."""
    damping, damped = _damp(spectrum, alphas)
    leverages = (chosen.left**2).sum(axis=1) + chosen.constant**2
    # A row that alone determines a coefficient is fitted exactly; all else is rounding.
    factors = (np.sqrt(hat_sums[:, 0]) > _ROUNDING * spectrum.noise) / leverages
    free, residuals = np.hsplit(hat_sums * factors[:, None], [1])
    errors = (chosen.left @ damped).reshape(len(free), len(alphas), -1) + residuals[:, None]
    return errors / (chosen.left**2 @ damping + free)[:, :, None]


def _damp(spectrum: Spectrum | Decomposition, alphas: Floats) -> tuple[Floats, Floats]:
    """d with a column for each penalty, and d * U'y with one for each penalty and target."""
    damping = alphas / (spectrum.squares[:, None] + alphas)
    damped = damping[:, :, None] * spectrum.projections.T[:, None]
    return damping, damped.reshape(len(damping), len(alphas) * len(spectrum.projections))


def _combine(parts: list[tuple[Floats, Indices]]) -> tuple[Floats, Indices]:
    totals, doubtful = zip(*parts, strict=True)
    return np.sum(totals, axis=0), np.concatenate(doubtful)
