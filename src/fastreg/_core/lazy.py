"""Predictions for Dask collections, which stay lazy."""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from fastreg._core.arrays import is_dask
from fastreg._core.chunks import as_row_blocks, zero_row

Predict = TypeVar("Predict", bound=Callable[..., Any])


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

    rows = as_row_blocks(X)
    empty = estimator.predict(zero_row(X))[:0]  # also checks the fit and the features now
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
