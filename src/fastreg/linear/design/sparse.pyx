"""The design of a CSR or CSC matrix."""

from fastreg._core.buffers cimport values
from fastreg._core.vector cimport simd

import numpy as np

from fastreg.linear.design.storage import SparseStorage


cdef void gather(const Compressed* lines, const double* v, double* out) noexcept nogil:
    """out[i] += line i . v"""
    cdef Py_ssize_t i
    for i in range(lines.count):
        out[i] += line_dot(lines, i, v)


cdef void scatter(const Compressed* lines, const double* v, double* out) noexcept nogil:
    """out += the sum of v[i] * line i"""
    cdef Py_ssize_t i
    for i in range(lines.count):
        if v[i] != 0:
            add_line(lines, i, v[i], out)


cdef Compressed view_lines(lines) except *:
    cdef const Py_ssize_t[::1] starts = lines.starts
    cdef const int32_t[::1] positions = lines.positions
    if positions.shape[0] == 0:
        return Compressed(starts.shape[0] - 1, &starts[0], NULL, NULL)
    return Compressed(starts.shape[0] - 1, &starts[0], &positions[0], values(lines.values))


cdef class SparseDesign(Design):
    """Centring is implicit: A = sqrt(weights) * (storage - implicit_center)."""

    def __init__(self, X, center, weights, n_jobs):
        self.storage = X if isinstance(X, SparseStorage) else SparseStorage(X)
        Design.__init__(self, self.storage.X, center, weights, n_jobs)
        self.implicit_center = self.center - self.storage.origin
        self.shift = values(self.implicit_center)
        if self.X.format == "csr":
            self.prepare_rows()
        else:
            self.prepare_columns()

    def variant(self, center, weights):
        return SparseDesign(self.storage, center, weights, self.n_jobs)

    def prepare_rows(self):
        self.rows = view_lines(self.storage.lines("csr"))

    def prepare_columns(self):
        self.columns = view_lines(self.storage.lines("csc"))

    def column_sums(self):
        """The weighted sums and sums of squares of the columns of X - center."""
        cdef const double[::1] weights = (
            np.ones(self.n_samples) if self.weights is None else self.weights
        )
        result = np.zeros((self.n_features, 3))
        cdef double[:, ::1] totals = result
        cdef bint by_column = self.columns.count > 0
        cdef const Compressed* lines = &self.columns if by_column else &self.rows
        cdef Py_ssize_t line, k, i, j
        cdef double value
        with nogil:
            for line in range(lines.count):
                for k in range(lines.starts[line], lines.starts[line + 1]):
                    i = lines.positions[k] if by_column else line
                    j = line if by_column else lines.positions[k]
                    value = lines.values[k] - self.shift[j]
                    totals[j, 0] += weights[i]
                    totals[j, 1] += weights[i] * value
                    totals[j, 2] += weights[i] * value * value
        # Summed in the same order as the stored weights, so a full column leaves exactly zero.
        absent = np.cumsum(weights)[self.n_samples - 1] - result[:, 0]
        shift = self.implicit_center
        with np.errstate(all="ignore"):
            return result[:, 1] - absent * shift, result[:, 2] + absent * shift * shift

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        cdef Py_ssize_t i
        cdef double offset = simd.dot(self.n_features, self.shift, w)
        for i in range(self.n_samples):
            out[i] = -offset
        if self.rows.count:
            gather(&self.rows, w, out)
        else:
            scatter(&self.columns, w, out)
        return 0

    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(self.n_samples):
            total += r[i]
        for i in range(self.n_features):
            out[i] = -total * self.shift[i]
        if self.rows.count:
            scatter(&self.rows, r, out)
        else:
            gather(&self.columns, r, out)
        return 0

    cdef void pack_rows(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil:
        cdef Py_ssize_t i, j, k
        cdef double scale
        for i in range(start, stop):
            scale = self.row_scale[i] if self.row_scale else 1
            for j in range(self.n_features):
                out[j * col_step] = -self.shift[j] * scale
            for k in range(self.rows.starts[i], self.rows.starts[i + 1]):
                j = self.rows.positions[k]
                out[j * col_step] = (self.rows.values[k] - self.shift[j]) * scale
            out += row_step
