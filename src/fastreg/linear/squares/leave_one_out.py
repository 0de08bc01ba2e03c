"""The exact leave-one-out errors of ridge regression: e_i / (1 - h_ii), for every penalty.

Both are split into their unpenalised value and what the penalty adds, with
d = alpha / (s^2 + alpha):

    e = e0 + U (d * U'y)        1 - h_ii = free_i + sum_k U_ik^2 d_k

so that nothing cancels when alpha is small.
"""

from collections.abc import Iterator

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.squares.problem import Problem, centre_targets
from fastreg.linear.squares.spectrum import Spectrum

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


class LeaveOneOut:
    """The errors, times the roots of the weights, for a problem whose rows all have weight."""

    def __init__(self, problem: Problem, spectrum: Spectrum) -> None:
        self.spectrum, self.design = spectrum, problem.design
        self.targets = centre_targets(problem)[2]
        n, roots = len(self.targets), problem.design.root_weights
        # The column of U that belongs to the intercept.
        self.constant = np.broadcast_to(problem.centred / np.sqrt(n), n)
        if roots is not None:
            self.constant = roots * (problem.centred / np.linalg.norm(roots))

    def squared_errors(self, alphas: Floats) -> Floats:
        """Their sums over the rows, of shape (alphas, targets)."""
        batches = alpha_batches(len(alphas), self.spectrum.projections.size)
        return np.vstack([self._sweep(alphas[batch], None) for batch in batches])

    def errors(self, alphas: Floats) -> Iterator[Floats]:
        """An array of shape (rows, targets) for each penalty in turn."""
        n, k = self.targets.shape
        for batch in alpha_batches(len(alphas), n * k):
            table = np.empty((n, len(alphas[batch]), k))
            self._sweep(alphas[batch], table)
            yield from table.transpose(1, 0, 2)

    def _sweep(self, alphas: Floats, table: Floats | None) -> Floats:
        spectrum, (n, k), m = self.spectrum, self.targets.shape, len(alphas)
        damping = alphas / (spectrum.squares[:, None] + alphas)
        damped = (damping[:, :, None] * spectrum.projections.T[:, None]).reshape(-1, m * k)
        weakest = alphas.argmin()

        def finish(rows: slice | Indices, errors: Floats, complements: Floats) -> Floats:
            errors /= complements[:, :, None]
            if table is not None:
                table[rows] = errors
            return np.einsum("imk,imk->mk", errors, errors)

        def sweep_block(start: int, stop: int) -> tuple[Floats, Indices]:
            left = spectrum.left_vectors(start, stop)
            errors = (left @ damped).reshape(-1, m, k)
            if spectrum.complete:
                return finish(slice(start, stop), errors, left**2 @ damping), np.zeros(0, np.intp)
            errors += self._residuals(start, stop, left)[:, None]
            left *= left
            complements = left @ damping
            complements += (1 - self.constant[start:stop] ** 2 - left.sum(axis=1))[:, None]
            doubtful = np.flatnonzero(complements[:, weakest] < self._threshold)
            complements[doubtful] = np.inf
            return finish(slice(start, stop), errors, complements), start + doubtful

        def sweep_task(task: tuple[int, int]) -> tuple[Floats, Indices]:
            first, last = task
            blocks = row_blocks(last - first, height)
            return _combine([sweep_block(first + start, first + stop) for start, stop in blocks])

        height = max(_BLOCK_ELEMENTS // max(self.design.n_features, m * k), 256 // k, 32)
        if spectrum.complete:
            height = max(height, _BLOCK_ELEMENTS // max(n, m * k))
        tasks = row_blocks(n, max(height, -(-n // _MAX_TASKS)))
        totals, doubtful = _combine(parallel_map(sweep_task, tasks, self.design.n_jobs))
        if len(doubtful):
            left, free, residuals = self._nearly_interpolated(doubtful)
            errors = (left @ damped).reshape(-1, m, k) + residuals[:, None]
            totals += finish(doubtful, errors, left**2 @ damping + free[:, None])
        return totals

    @property
    def _threshold(self) -> float:
        return min(_SIGNIFICANCE * self.spectrum.noise, 0.1)

    def _residuals(self, start: int, stop: int, left: Floats) -> Floats:
        return self.targets[start:stop] - left @ self.spectrum.projections.T

    def _nearly_interpolated(self, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """U, free and e0 for rows whose leverage h is within rounding of one.

        The hat matrix H is a projection, so h (1 - h) and h e0_i are sums over the other rows j,
        of H_ij^2 and of -H_ij e0_j.
        """
        chosen = np.vstack([self.spectrum.left_vectors(i, i + 1) for i in rows])
        squares, products = np.zeros(len(rows)), np.zeros((len(rows), self.targets.shape[1]))
        for start, stop in row_blocks(len(self.targets), 1024):
            left = self.spectrum.left_vectors(start, stop)
            hat = chosen @ left.T + np.outer(self.constant[rows], self.constant[start:stop])
            hat[rows[:, None] == np.arange(start, stop)] = 0
            squares += (hat**2).sum(axis=1)
            products -= hat @ self._residuals(start, stop, left)
        leverages = (chosen**2).sum(axis=1) + self.constant[rows] ** 2
        # A row that alone determines a coefficient is fitted exactly; all else is rounding.
        factors = (np.sqrt(squares) > _ROUNDING * self.spectrum.noise) / leverages
        return chosen, squares * factors, products * factors[:, None]


def _combine(parts: list[tuple[Floats, Indices]]) -> tuple[Floats, Indices]:
    totals, doubtful = zip(*parts, strict=True)
    return np.sum(totals, axis=0), np.concatenate(doubtful)
