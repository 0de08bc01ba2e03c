"""Rows held in Dask collections, which are visited block by block and never gathered.

Dask is imported only once one of its collections has been seen.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from fastreg._core.arrays import is_dask
from fastreg._core.inputs import check_block
from fastreg._core.threads import SingleThreadedBlas

# Partial results that one task merges; each may be p x p.
_FAN_IN = 4


class _Outcome(Enum):
    MISALIGNED = "X and y have blocks of different lengths"


class ChunkedRows:
    """X, y and the weights of a fit, where X is a Dask array or data frame.

    The number and names of the features are recorded on the `estimator`, if there is one.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        if y is None:
            raise ValueError("This fit requires y to be passed, but the target y is None.")
        # A missing or scalar weight goes to each block as it is.
        by_row = is_dask(sample_weight) or np.ndim(sample_weight) > 0
        self._arrays = list(map(as_row_blocks, [X, y, sample_weight] if by_row else [X, y]))
        self._constants = [] if by_row else [sample_weight]
        features, targets = self._arrays[:2]
        if features.ndim != 2 or targets.ndim not in (1, 2):
            raise ValueError(
                f"Expected a 2D X and a 1D or 2D y, got shapes {features.shape}, {targets.shape}."
            )
        self.n_features = features.shape[1]
        self.n_targets = targets.shape[1] if targets.ndim == 2 else 1
        if estimator is not None:
            validate_data(estimator, zero_row(X), skip_check_array=True)

    def count(self) -> int:
        """The number of rows. Unknown lengths cost a pass."""
        arrays = [
            array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array
            for array in self._arrays
        ]
        lengths = [array.shape[0] for array in arrays]
        if len(set(lengths)) > 1:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {lengths}"
            )
        self._arrays = [array.rechunk({0: arrays[0].chunks[0]}) for array in arrays]
        return lengths[0]

    def reduce(
        self,
        function: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        spans: Sequence[slice] | None = None,
    ) -> list[Any]:
        """Merge ``function(block number, X, y, weights)`` over all blocks, or those of each span.

        The function sees only checked rows of positive weight. A span with none gives None.
        """
        import dask

        arrays = self._arrays
        # Blocks of unknown length nearly always pair up, and trying costs less than counting.
        unknown = all(np.isnan(array.shape[0]) for array in arrays)
        if spans or not (unknown and len({array.numblocks[0] for array in arrays}) == 1):
            self.count()
        parts = [[array[span] for array in self._arrays] for span in spans or [slice(None)]]
        with SingleThreadedBlas():
            results = dask.compute(*(self._tree(part, function, merge) for part in parts))
        if results[0] is _Outcome.MISALIGNED:
            self.count()
            return self.reduce(function, merge)
        if all(result is None for result in results):
            raise ValueError("There are no rows, or none with a non-zero sample weight.")
        return list(results)

    def _tree(self, arrays: list[Any], function: Callable[..., Any], merge: Any) -> Any:
        from dask import delayed

        # Unoptimised graphs keep their shared tasks, so a y made from X does not make X again.
        blocks = [array.to_delayed(optimize_graph=False).ravel() for array in arrays]
        visit, shared = delayed(_visit), delayed(function, traverse=False)
        level = [
            visit(shared, number, *block, *self._constants)
            for number, block in enumerate(zip(*blocks, strict=True))
        ]
        merge_all = delayed(partial(_merge_all, merge), name="merge")
        while len(level) > 1:
            level = [merge_all(*level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
        return level[0]


def _visit(function: Callable[..., Any], number: int, X: Any, y: Any, weights: Any) -> Any:
    if X.shape[0] != len(y) or (np.ndim(weights) and len(weights) != len(y)):
        return _Outcome.MISALIGNED
    if len(y) == 0:
        return None
    X, y, weights = check_block(None, X, y, weights)
    return function(number, X, y, weights) if len(y) else None


def _merge_all(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    total = None
    for part in parts:
        if part is _Outcome.MISALIGNED:
            return part
        if part is not None:
            total = part if total is None else merge(total, part)
    return total


def as_row_blocks(data: Any) -> Any:
    """A Dask array whose blocks hold whole rows."""
    import dask.array

    if not is_dask(data):
        data = dask.array.from_array(np.asarray(data), name=False)
    elif hasattr(data, "to_dask_array"):
        dtypes = data.dtypes if data.ndim == 2 else [data.dtype]
        single = all(dtype == np.float32 for dtype in dtypes)
        data = (data if single else data.astype(np.float64)).to_dask_array()
    elif not isinstance(data, dask.array.Array):
        raise TypeError(f"Expected a Dask array or data frame, got a {type(data).__name__}.")
    if np.isnan(data.shape[1:]).any():
        raise ValueError("The number of columns is unknown. Call compute_chunk_sizes() first.")
    return data.rechunk({1: -1}) if data.ndim == 2 else data


def zero_row(X: Any) -> Any:
    """One row of zeros, in memory, with the columns of X."""
    row = np.zeros((1, *X.shape[1:]), as_row_blocks(X).dtype)
    if hasattr(X, "columns"):
        import pandas as pd

        return pd.DataFrame(row, columns=X.columns)
    return row
