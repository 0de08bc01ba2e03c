"""The folds of a cross-validated path: each one's problem, and its errors on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.threads import row_blocks
from fastreg.linear.design import Design
from fastreg.linear.folds import Fold, held_out_summaries, weighted_folds
from fastreg.linear.lasso.elastic import Path
from fastreg.linear.lasso.problem import ColumnProblem, GramProblem, Problem, favours_gram
from fastreg.linear.row_summary import RowSummary

_BLOCK_ELEMENTS = 1 << 20
_SUMMARY_ELEMENTS = 1 << 25

# The mean square of the errors at each point of a path, and the mean product of the errors at
# each point and the next.
Errors = tuple[Floats, Floats]


@dataclass(frozen=True)
class HeldOutFold:
    problem: Callable[[], Problem]
    errors: Callable[[Problem, Path], Errors]
    n_rows: int


def prepare_folds(
    design: Design, y: Floats, folds: list[Fold], fit_intercept: bool
) -> tuple[Problem, list[HeldOutFold]]:
    """The problem of all rows, and the folds that have weight on both sides. None copies X."""
    p, Y = design.n_features, y[:, None]
    weights = np.ones(len(y)) if design.weights is None else design.weights
    folds = weighted_folds(folds, weights)
    summaries_fit = 4 * len(folds) * p * p <= max(_SUMMARY_ELEMENTS, len(y) * p)
    if summaries_fit and favours_gram(design, paths=len(folds)):
        pairs, whole = held_out_summaries(design, Y, folds)
        return GramProblem(whole, p, fit_intercept), [
            gram_fold(*pair, fit_intercept, len(train))
            for pair, (train, _) in zip(pairs, folds, strict=True)
        ]

    problem = ColumnProblem(design, Y, fit_intercept).with_sketch()

    def fold_problem(train: Indices) -> Problem:
        fold_weights = weights * np.bincount(train, minlength=len(y))
        fold = ColumnProblem(design.variant(None, fold_weights), Y, fit_intercept)
        fold.sketch = problem.sketch
        return fold

    return problem, [
        HeldOutFold(
            partial(fold_problem, train), partial(_row_errors, design, y, weights, test), len(train)
        )
        for train, test in folds
    ]


def gram_fold(train: RowSummary, test: RowSummary, fit_intercept: bool, n_rows: int) -> HeldOutFold:
    problem = partial(GramProblem, train, len(train.origin) - 1, fit_intercept)
    return HeldOutFold(problem, partial(_summary_errors, test), n_rows)


def _summary_errors(test: RowSummary, problem: Problem, path: Path) -> Errors:
    """An error is [x y] . [w -1], so its products are quadratic forms of the test summary."""
    columns = np.append(path.features, len(test.origin) - 1)
    weights = np.vstack([path.values, np.full(path.values.shape[1], -1.0)])
    center = np.append(problem.x_center, problem.y_center)
    bias = ((test.origin - center) + test.offset)[columns] @ weights
    mapped = test.products[np.ix_(columns, columns)] @ weights / test.weight
    squares, neighbours = _products(mapped, weights)
    return np.maximum(squares, 0.0) + bias * bias, neighbours + bias[:-1] * bias[1:]


def _row_errors(
    design: Design, y: Floats, weights: Floats, test: Indices, problem: Problem, path: Path
) -> Errors:
    dense = isinstance(design.X, np.ndarray)
    X = design.X if dense else design.X[:, path.features].tocsr()
    center = problem.x_center[path.features]
    squares, neighbours = np.zeros(path.values.shape[1]), np.zeros(path.values.shape[1] - 1)
    width = max(path.values.shape) if dense else path.values.shape[1]
    for start, stop in row_blocks(len(test), _BLOCK_ELEMENTS // width):
        rows = test[start:stop]
        if dense:
            errors = (X[np.ix_(rows, path.features)] - center) @ path.values
        else:
            errors = X[rows] @ path.values - center @ path.values
        errors -= (y[rows] - problem.y_center)[:, None]
        part = _products(errors * weights[rows, None], errors)
        squares += part[0]
        neighbours += part[1]
    total = weights[test].sum()
    return squares / total, neighbours / total


def _products(left: Floats, right: Floats) -> Errors:
    return np.einsum("ij,ij->j", left, right), np.einsum("ij,ij->j", left[:, :-1], right[:, 1:])
