"""Row totals of data that is never in memory all at once."""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_consistent_length

from fastreg._core.chunks import ChunkedRows
from fastreg._core.inputs import check_block, check_weights
from fastreg._core.threads import row_blocks
from fastreg.linear.folds import NO_WEIGHTED_FOLD, merge_others
from fastreg.linear.streaming.total import MAX_COLUMNS, RowTotal, check_width, total_of

_MAPPED_BLOCK_ELEMENTS = 1 << 21


def _block_total(_: int, X: Any, y: Any, weights: Any) -> RowTotal:
    return total_of(X, y, weights, n_jobs=1)  # Dask runs the blocks side by side


def chunked_total(rows: ChunkedRows) -> RowTotal:
    check_width(rows.n_features, rows.n_targets)
    return rows.reduce(_block_total, RowTotal.merge)[0]


def chunked_folds(
    rows: ChunkedRows, cv: Any, params: dict[str, Any]
) -> tuple[list[tuple[RowTotal, RowTotal]], RowTotal]:
    """The (train, test) totals of the folds that have weight, and the total of all rows."""
    check_width(rows.n_features, rows.n_targets)
    splitter: Any = check_cv(cv)
    if type(splitter) is not KFold or splitter.shuffle or params:
        raise ValueError(
            "With Dask data, cv must be a number of folds or an unshuffled KFold, without groups: "
            "other splitters list the rows on the client. Shuffle the data itself instead."
        )
    n, k = rows.count(), splitter.n_splits
    if k > n:
        raise ValueError(f"Cannot have n_splits={k} greater than the number of samples: {n}.")
    edges = [fold * (n // k) + min(fold, n % k) for fold in range(k + 1)]
    totals = rows.reduce(_block_total, RowTotal.merge, [slice(*ends) for ends in pairwise(edges)])
    tests = [total for total in totals if total is not None]
    if len(tests) < 2:
        raise ValueError(NO_WEIGHTED_FOLD)
    trains, whole = merge_others(tests, RowTotal.merge)
    return list(zip(trains, tests, strict=True)), whole


def is_tall_memmap(X: Any) -> bool:
    return (
        isinstance(X, np.memmap) and X.ndim == 2 and X.shape[1] < min(len(X) / 4, MAX_COLUMNS / 2)
    )


def mapped_total(estimator: Any, X: Any, y: Any, sample_weight: Any) -> RowTotal:
    """The total of a memory-mapped X, converted a block at a time."""
    check_block(estimator, X[:1], y if y is None else np.asanyarray(y)[:1], None)
    check_consistent_length(X, y)
    y, weights = np.asanyarray(y), check_weights(sample_weight, len(X))
    check_width(X.shape[1], y[0].size)
    height = max(_MAPPED_BLOCK_ELEMENTS // X.shape[1], 8 * X.shape[1])
    blocks = (
        check_block(None, X[a:b], y[a:b], None if weights is None else weights[a:b])
        for a, b in row_blocks(len(X), min(height, len(X) // 16 + 1))
    )
    return reduce(RowTotal.merge, (total_of(*block) for block in blocks if len(block[1])))
