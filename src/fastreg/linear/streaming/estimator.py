"""``partial_fit``, and ``fit`` on data outside memory, for any model that a row total decides."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from fastreg._core.arrays import Floats, is_dask
from fastreg._core.chunks import ChunkedRows
from fastreg._core.inputs import check_block
from fastreg.linear.base import LinearModel
from fastreg.linear.design import Design, reads_in_place
from fastreg.linear.streaming.sources import chunked_total, is_tall_memmap, mapped_total
from fastreg.linear.streaming.stream import (
    Stream,
    extend,
    start_stream,
    stream_after_fit,
    stream_of,
    total_so_far,
)
from fastreg.linear.streaming.total import RowTotal


class Deferred:
    """A fitted attribute that ``partial_fit`` leaves to be solved for when it is first read.

    A value in the instance hides this descriptor, so reading a solved attribute costs nothing.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        model._solve_deferred()
        if self.name not in model.__dict__:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return model.__dict__[self.name]


class StreamingModel(LinearModel):
    coef_: Any = Deferred()
    intercept_: Any = Deferred()
    # The attributes that `_fit_total` sets; each must be `Deferred`.
    _solved: tuple[str, ...] = ("coef_", "intercept_")
    # Whether the model's own solver would copy part of a float X.
    _copies_columns = False
    _stream: Stream | None = None
    # The parameters as of the last batch, until it has been solved for.
    _unsolved: dict[str, Any] | None = None

    def _check_for(self, n_features: int, n_targets: int) -> Any:
        """Check the parameters."""
        raise NotImplementedError

    def _fit_total(self, total: RowTotal) -> None:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in self.__dict__ or self._unsolved is not None

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The model then equals one ``fit`` on all rows so far.

        The solve waits until a fitted attribute or a prediction is asked for. A batch that is
        refused leaves the model as it was. It continues from ``fit`` only if that kept a summary
        of its rows, as it does for well-conditioned data with few columns.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            One row or more.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weights, which act as repeated rows. They may all be zero.
        """
        started, stream = self.__sklearn_is_fitted__(), self._stream
        if started and stream is None:
            raise ValueError(
                f"partial_fit cannot continue this {type(self).__name__}: its fit kept no summary "
                "of the rows. Give all batches, the first too, to partial_fit on a new estimator."
            )
        # Checking a first batch records its features, which must not outlive a refusal.
        reader = self if started else copy(self)
        X, y, weights = check_block(reader, X, y, sample_weight, reset=not started)
        self._check_for(X.shape[1], int(np.prod(y.shape[1:])))
        stream = extend(stream or start_stream(None, 0, False, y.shape[1:]), X, y, weights)
        self.__dict__.update(reader.__dict__)
        for name in self._solved:
            self.__dict__.pop(name, None)
        self._stream = stream
        self._unsolved = {
            name: value for name, value in self.__dict__.items() if "_" not in (name[0], name[-1])
        }
        return self

    def _solve_deferred(self) -> None:
        parameters, stream = self._unsolved, self._stream
        if parameters is None or stream is None:
            return
        total = total_so_far(stream)
        if total is None:
            raise NotFittedError("All rows given to partial_fit so far have had weight zero.")
        twin = copy(self)
        twin.__dict__.update(parameters, _unsolved=None)
        twin._fit_total(total)
        self.__dict__.update({name: twin.__dict__[name] for name in self._solved}, _unsolved=None)

    def _keep(self, summary: Any, design: Design, y: Floats) -> None:
        """End a ``fit`` in memory, keeping the summary that it made, if any, for more batches."""
        self._stream, self._unsolved = stream_after_fit(summary, design.X, y, design.weights), None

    def _fit_outside_memory(self, X: Any, y: Any, sample_weight: Any) -> bool:
        """Fit, if X is a Dask collection or a memory map that would be copied. Says if it did."""
        if type(X) is np.ndarray:
            return False
        if is_dask(X):
            rows = ChunkedRows(self, X, y, sample_weight)
            self._check_for(rows.n_features, rows.n_targets)
            total = chunked_total(rows)
        elif is_tall_memmap(X) and (self._copies_columns or not reads_in_place(X)):
            total = mapped_total(self, X, y, sample_weight)
        else:
            return False
        self._fit_total(total)
        self._stream, self._unsolved = stream_of(total), None
        return True
