"""Rows held in Dask collections, which are visited block by block and never gathered.

Dask is imported only once one of its collections has been seen.
"""

from collections.abc import Callable, Sequence
from copy import copy
from enum import Enum
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import validate_data

from fastreg._core.arrays import is_dask
from fastreg._core.inputs import check_block, require_finite
from fastreg._core.threads import SingleThreadedBlas

Predict = TypeVar("Predict", bound=Callable[..., Any])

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
        self._arrays = list(map(_as_array, [X, y, sample_weight] if by_row else [X, y]))
        self._constants = [] if by_row else [sample_weight]
        features, targets = self._arrays[:2]
        if features.ndim != 2 or targets.ndim not in (1, 2):
            raise ValueError(
                f"Expected a 2D X and a 1D or 2D y, got shapes {features.shape}, {targets.shape}."
            )
        self.n_features = features.shape[1]
        self.n_targets = targets.shape[1] if targets.ndim == 2 else 1
        if estimator is not None:
            validate_data(estimator, _probe(X), skip_check_array=True)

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


def _as_array(data: Any) -> Any:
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


def _probe(X: Any) -> Any:
    """One row of zeros, in memory, with the columns of X."""
    row = np.zeros((1, *X.shape[1:]), _as_array(X).dtype)
    if hasattr(X, "columns"):
        import pandas as pd

        return pd.DataFrame(row, columns=X.columns)
    return row


def lazy_on_dask(predict: Predict) -> Predict:
    """Make a ``predict`` method return a Dask array when X is a Dask array or data frame."""

    @wraps(predict)
    def dispatch(estimator: Any, X: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return predict(estimator, X)
        return _predict_lazily(estimator, X)

    return cast(Predict, dispatch)


def _predict_lazily(estimator: Any, X: Any) -> Any:
    from dask import delayed
    from dask.array import blockwise

    rows = _as_array(X)
    empty = estimator.predict(_probe(X))[:0]  # also checks the fit and the features now
    frozen = copy(estimator)  # a later fit must not change what has been promised
    frozen.__dict__.pop("feature_names_in_", None)
    return blockwise(
        partial(_predict_block, empty),
        "it"[: empty.ndim],
        *(delayed(frozen), None, rows, "ij"[: rows.ndim]),
        new_axes=dict(zip("t", empty.shape[1:], strict=False)),
        concatenate=True,
        meta=empty,
        token="predict",
    )


def _predict_block(empty: np.ndarray, estimator: Any, X: Any) -> np.ndarray:
    return estimator.predict(X) if X.shape[0] else empty


def chunked_r_squared(predictions: Any, y: Any, sample_weight: Any) -> float:
    """R^2 of lazy predictions, averaged over the targets."""
    rows = ChunkedRows(
        None, predictions[:, None] if predictions.ndim == 1 else predictions, y, sample_weight
    )
    if rows.n_features != rows.n_targets:
        raise ValueError(f"y has {rows.n_targets} targets, but the model has {rows.n_features}.")
    _, _, scatter, squares = rows.reduce(_score_block, _merge_scores)[0]
    return float(r_squared(squares, scatter).mean())


def r_squared(squares: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """As in scikit-learn, a constant target scores one if it is met, and otherwise zero."""
    return np.where(scatter, 1 - squares / np.where(scatter, scatter, 1), squares == 0)


def _score_block(_: int, predictions: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    """The weight, mean and scatter of y, and the sum of squared errors."""
    Y, weights = y.reshape(len(y), -1), np.ones(len(y)) if weights is None else weights
    require_finite(y=Y)
    mean = Y[0] + weights @ (Y - Y[0]) / weights.sum()
    return weights.sum(), mean, weights @ (Y - mean) ** 2, weights @ (Y - predictions) ** 2


def _merge_scores(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    share, shift = b[0] / (a[0] + b[0]), b[1] - a[1]
    return a[0] + b[0], a[1] + share * shift, a[2] + b[2] + a[0] * share * shift**2, a[3] + b[3]
