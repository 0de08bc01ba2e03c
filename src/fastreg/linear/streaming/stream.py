"""The rows that ``partial_fit`` has seen, as plain values that an estimator can pickle."""

from typing import Any, TypedDict

import numpy as np
from scipy.sparse import issparse

from fastreg._core.arrays import Features, Floats
from fastreg._core.inputs import reject_non_finite
from fastreg.linear.row_summary import RowSummary, TriangularSummary
from fastreg.linear.streaming.total import MAX_COLUMNS, RowTotal, check_width, factorise, total_of

# An estimator that is not fitted in batches should stay small.
_MOST_COLUMNS_KEPT = 256
# Below this, no number of waiting rows can overflow once they are summed.
_LARGEST_WAITING = 1e100


class Stream(TypedDict):
    """Never changed in place, so a failed batch or a copy of the estimator cannot spoil it."""

    y_shape: tuple[int, ...]  # of one row
    single: bool
    n_rows: int  # in the summary
    # The fields of a TriangularSummary, or of a RowSummary if not `triangular`; or None.
    summary: tuple[Any, ...] | None
    triangular: bool
    # Small batches, as rows of [X Y weight], that wait until they repay a p x p merge.
    waiting: tuple[Floats, ...]
    n_waiting: int


def start_stream(
    summary: RowSummary | TriangularSummary | None,
    n_rows: int,
    single: bool,
    y_shape: tuple[int, ...],
) -> Stream:
    fields = None
    if summary is not None:
        matrix = summary.products if isinstance(summary, RowSummary) else summary.factor
        fields = summary.weight, summary.origin, summary.offset, matrix
    return {
        "y_shape": y_shape,
        "single": single,
        "n_rows": n_rows,
        "summary": fields,
        "triangular": not isinstance(summary, RowSummary),
        "waiting": (),
        "n_waiting": 0,
    }


def stream_after_fit(
    summary: RowSummary | TriangularSummary | None, X: Features, y: Floats, weights: Floats | None
) -> Stream | None:
    """What ``fit`` keeps of a summary that it made anyway."""
    if summary is None or len(summary.origin) > _MOST_COLUMNS_KEPT:
        return None
    n_rows = len(y) if weights is None else int(np.count_nonzero(weights))
    return start_stream(summary, n_rows, X.dtype.itemsize == 4, y.shape[1:])


def stream_of(total: RowTotal) -> Stream:
    y_shape = (total.n_targets,) if total.y_ndim == 2 else ()
    return start_stream(total.summary, total.n_rows, total.single, y_shape)


def extend(stream: Stream, X: Features, y: Floats, weights: Floats | None) -> Stream:
    """The stream with more rows, which are checked and all of positive weight."""
    if y.shape[1:] != stream["y_shape"]:
        raise ValueError(
            f"y has shape {y.shape}, but in earlier batches its shape after the rows was "
            f"{stream['y_shape']}."
        )
    (n, p), k = X.shape, int(np.prod(y.shape[1:]))
    check_width(p, k)
    if n == 0:
        return stream
    if stream["n_waiting"] + n < min(max(1024, 8 * (p + k)), 2 * MAX_COLUMNS):
        rows = np.empty((n, p + k + 1))
        rows[:, :p] = X.toarray() if issparse(X) else X
        rows[:, p:-1], rows[:, -1] = y.reshape(n, k), 1.0 if weights is None else weights
        if np.abs(rows).max() < _LARGEST_WAITING:
            return stream | {
                "single": stream["single"] or X.dtype.itemsize == 4,
                "waiting": (*stream["waiting"], rows),
                "n_waiting": stream["n_waiting"] + n,
            }
    batch, earlier = total_of(X, y, weights), total_so_far(stream)
    total = batch if earlier is None else earlier.merge(batch)
    with np.errstate(over="ignore"):
        if not np.isfinite(np.square(total.summary.factor).sum()):
            reject_non_finite(X=X, y=y)
    return stream_of(total)


def total_so_far(stream: Stream) -> RowTotal | None:
    """None until a row with weight has come."""
    k, y_ndim = int(np.prod(stream["y_shape"])), len(stream["y_shape"]) + 1
    summary = None
    if stream["summary"] is not None:
        fields = stream["summary"]
        summary = (
            TriangularSummary(*fields)
            if stream["triangular"]
            else factorise(RowSummary(*fields))[0]
        )
    if stream["waiting"]:
        rows = np.concatenate(stream["waiting"])
        waiting = total_of(rows[:, : -k - 1], rows[:, -k - 1 : -1].copy(), rows[:, -1].copy())
        summary = waiting.summary if summary is None else summary.merge(waiting.summary)
    if summary is None:
        return None
    n_rows = stream["n_rows"] + stream["n_waiting"]
    return RowTotal(summary, n_rows, len(summary.origin) - k, stream["single"], y_ndim)
