"""A user's sparse matrix in the one form that the kernels read."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastreg._core.arrays import Floats, Indices


class Lines(NamedTuple):
    """The rows of a CSR matrix or the columns of a CSC one, without duplicates."""

    starts: Indices
    positions: NDArray[np.intc]
    values: Floats


class SparseStorage:
    """X - origin by rows and by columns, each made on first use and shared between folds.

    Implicit centring loses digits on a column whose mean dwarfs its spread. Only a column with
    no zeros can be like that, so those alone are shifted, by their first value.
    """

    def __init__(self, X: Any) -> None:
        self.X = X
        self.origin = np.zeros(X.shape[1])
        # SciPy caches facts on a matrix and tidies it in place, so work on a second handle.
        matrix = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        if not matrix.has_canonical_format:
            matrix = matrix.astype(np.float64)
            matrix.sum_duplicates()
        self.matrix = self._shift_full_columns(matrix.astype(np.float64, copy=False))
        self._lines: dict[str, Lines] = {}
        self._lock = threading.Lock()

    def _shift_full_columns(self, matrix: Any) -> Any:
        n_samples = matrix.shape[0]
        if matrix.format == "csc":
            full = np.flatnonzero(np.diff(matrix.indptr) == n_samples)
        else:
            full = _columns_in_every_row(matrix)
        if len(full) == 0:
            return matrix
        self.origin[full] = matrix[[0]][:, full].toarray()[0]
        if matrix.format == "csc":
            shifts = np.repeat(self.origin, np.diff(matrix.indptr))
        else:
            shifts = self.origin[matrix.indices]
        with np.errstate(invalid="ignore"):
            return type(matrix)((matrix.data - shifts, matrix.indices, matrix.indptr), matrix.shape)

    def lines(self, layout: str) -> Lines:
        """The stored values as "csr" or "csc"."""
        with self._lock:
            if layout not in self._lines:
                matrix = self.matrix.asformat(layout)
                self._lines[layout] = Lines(
                    np.ascontiguousarray(matrix.indptr, np.intp),
                    np.ascontiguousarray(matrix.indices, np.intc),
                    np.ascontiguousarray(matrix.data),
                )
            return self._lines[layout]

    def row_starts(self) -> Indices:
        """Where each row would start in CSR form, and where the last would end."""
        if self.matrix.format == "csr":
            return self.matrix.indptr.astype(np.intp)
        counts = np.bincount(self.matrix.indices, minlength=self.matrix.shape[0])
        return np.concatenate([[0], np.cumsum(counts)])


def _columns_in_every_row(matrix: Any) -> Indices:
    starts, columns = matrix.indptr, matrix.indices
    # A few rows nearly always rule out every column, which spares a pass over the rest.
    for rows in (min(64, matrix.shape[0]), matrix.shape[0]):
        full = np.flatnonzero(np.bincount(columns[: starts[rows]]) == rows)
        if len(full) == 0:
            break
    return full
