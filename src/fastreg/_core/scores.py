"""R^2, from sums of squares or from Dask collections."""

from typing import Any

import numpy as np

from fastreg._core.chunks import ChunkedRows
from fastreg._core.inputs import require_finite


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
