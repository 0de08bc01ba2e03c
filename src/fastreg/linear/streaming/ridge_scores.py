"""Cross-validated scores of ridge regression on Dask data."""

from functools import partial
from operator import add
from typing import Any

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.chunks import ChunkedRows
from fastreg._core.scores import r_squared
from fastreg.linear.design import make_design
from fastreg.linear.squares.leave_one_out import (
    Interpolated,
    LeaveOneOut,
    alpha_batches,
    interpolated_errors,
)
from fastreg.linear.squares.problem import Problem
from fastreg.linear.squares.spectrum import Decomposition, PrimalSpectrum
from fastreg.linear.streaming.total import RowTotal


def leave_one_out_squares(
    rows: ChunkedRows, total: RowTotal, centred: bool, alphas: Floats
) -> Floats:
    """The sums of squared errors, of shape (alphas, targets), from one more pass.

    Rows that alone determine a coefficient, of which there are at most p, take a further pass.
    """
    whole = Decomposition(total.reduce(centred, alphas.min()))
    parts = []
    for batch in alpha_batches(len(alphas), whole.projections.size):
        squares, found = rows.reduce(partial(_sweep, whole, alphas[batch]), _merge_sweeps)[0]
        if found:
            sums = rows.reduce(partial(_hat_sums, whole, found), add)[0]
            errors = interpolated_errors(whole, alphas[batch], _join(found, -1), sums)
            squares = squares + np.square(errors).sum(axis=0)
        parts.append(squares)
    return np.vstack(parts)


def _block(whole: Decomposition, X: Any, y: Floats, weights: Floats | None) -> LeaveOneOut:
    problem = Problem(
        make_design(X, None, weights, 1), y.reshape(len(y), -1), whole.reduction.centred
    )
    return LeaveOneOut(problem, PrimalSpectrum(problem, whole), whole.reduction)


def _sweep(
    whole: Decomposition, alphas: Floats, number: int, *block: Any
) -> tuple[Floats, dict[int, Interpolated]]:
    squares, interpolated = _block(whole, *block).sweep(alphas)
    return squares, {} if interpolated is None else {number: interpolated}


def _merge_sweeps(a: tuple[Any, Any], b: tuple[Any, Any]) -> tuple[Any, Any]:
    return a[0] + b[0], a[1] | b[1]


def _hat_sums(
    whole: Decomposition, found: dict[int, Interpolated], number: int, *block: Any
) -> Floats:
    return _block(whole, *block).hat_sums(_join(found, number))


def _join(found: dict[int, Interpolated], number: int) -> Interpolated:
    """The rows of all blocks, with row numbers only for those of block `number`."""
    return Interpolated(
        np.concatenate([np.where(key == number, part.rows, -1) for key, part in found.items()]),
        np.concatenate([part.left for part in found.values()]),
        np.concatenate([part.constant for part in found.values()]),
    )


def k_fold_scores(
    folds: list[tuple[RowTotal, RowTotal]], whole: RowTotal, centred: bool, alphas: Floats, r2: bool
) -> Floats:
    """For each penalty the mean over folds and targets of R^2, or of minus the squared error."""
    squares, tests = [], [test for _, test in folds]
    for train, test in folds:
        fits = Decomposition(train.reduce(centred, alphas.min()))
        batches = alpha_batches(len(alphas), test.n_features * test.n_targets)
        squares.append(np.vstack([test.squared_errors(*fits.path(alphas[b])) for b in batches]))
    if r2 and any(test.n_rows < 2 for test in tests):  # R^2 is undefined on one row
        squares, tests = [np.sum(squares, axis=0)], [whole]
    scores = [
        r_squared(errors, test.scatter) if r2 else -errors / test.summary.weight
        for errors, test in zip(squares, tests, strict=True)
    ]
    return np.mean(scores, axis=(0, 2))
