"""The design matrix A = sqrt(weights) * (X - center), which is never formed.

One type hides dense or sparse storage, memory order, precision, weights and centring behind a
few block operations. All sums are in float64.
"""

from libc.stdlib cimport free, malloc

from fastreg._core.buffers cimport values
from fastreg._core.matrix cimport submatrix
from fastreg._core.vector cimport simd

import numpy as np

from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.sparse_storage import SparseStorage

cdef enum:
    TASK_ELEMENTS = 1 << 19  # enough to repay waking a thread
    MIN_LINE = 512  # shorter pieces of a contiguous line defeat the prefetcher


def make_design(X, center=None, weights=None, n_jobs=None):
    """The design of a checked X. `center` and `weights` are contiguous float64, or None."""
    kind = DenseDesign if isinstance(X, np.ndarray) else SparseDesign
    return kind(X, center, weights, n_jobs)


cpdef bint reads_in_place(X):
    """Whether a design can read the array X without a copy."""
    return X.dtype.char in "fd" and X.itemsize in X.strides and X.flags.aligned and X.dtype.isnative


cdef class Design:
    def __init__(self, X, center, weights, n_jobs):
        self.X, self.weights, self.n_jobs = X, weights, n_jobs
        self.n_samples, self.n_features = X.shape
        if max(self.n_samples, self.n_features) >= 2**31:
            raise ValueError(f"X has shape {X.shape}; each side must be below 2**31.")
        self.center = np.zeros(self.n_features) if center is None else center
        self.center_data = values(self.center)
        if weights is not None:
            self.root_weights = np.sqrt(weights)
            self.row_scale = values(self.root_weights)

    def variant(self, center, weights):
        """The design of the same X with another center and other weights."""
        return type(self)(self.X, center, weights, self.n_jobs)

    def matvec(self, w):
        """A w"""
        assert w.shape == (self.n_features,)
        result = np.empty(self.n_samples)
        cdef const double* factors = values(w)
        cdef double* out = values(result)
        with nogil:
            self.matvec_into(factors, out)
        return result

    def rmatvec(self, r):
        """A' r"""
        assert r.shape == (self.n_samples,)
        result = np.empty(self.n_features)
        cdef const double* factors = values(r)
        cdef double* out = values(result)
        with nogil:
            self.rmatvec_into(factors, out)
        return result

    def row_block(self, Py_ssize_t start, Py_ssize_t stop):
        """A[start:stop], dense and in C order."""
        assert 0 <= start < stop <= self.n_samples
        self.prepare_rows()
        result = np.empty((stop - start, self.n_features))
        cdef double[:, ::1] out = result
        with nogil:
            self.pack_rows(start, stop, &out[0, 0], self.n_features, 1)
        return result

    def column_block(self, const Py_ssize_t[::1] columns):
        """A[:, columns], dense and in Fortran order."""
        self.prepare_columns()
        result = np.empty((columns.shape[0], self.n_samples))
        cdef double[:, ::1] out = result
        if columns.shape[0]:
            with nogil:
                self.pack_columns(&columns[0], columns.shape[0], &out[0, 0])
        return result.T

    def prepare_rows(self):
        """Call before `pack_rows`."""

    def prepare_columns(self):
        """Call before `pack_columns`."""

    cdef int matvec_into(self, const double* w, double* out) except -1 nogil:
        cdef Py_ssize_t i
        self.multiply(w, out)
        if self.row_scale:
            for i in range(self.n_samples):
                out[i] *= self.row_scale[i]
        return 0

    cdef int rmatvec_into(self, const double* r, double* out) except -1 nogil:
        if not self.row_scale:
            return self.multiply_transposed(r, out)
        cdef Py_ssize_t i
        cdef double* scaled = <double*>malloc(self.n_samples * sizeof(double))
        if not scaled:
            raise MemoryError
        try:
            for i in range(self.n_samples):
                scaled[i] = r[i] * self.row_scale[i]
            self.multiply_transposed(scaled, out)
        finally:
            free(scaled)
        return 0

    cdef void pack_rows(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil:
        """Write A[start:stop] to `out`, which has the given steps."""

    cdef void pack_columns(
        self, const Py_ssize_t* columns, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Write the given columns of A to `out`, one after another."""

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        raise NotImplementedError

    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil:
        raise NotImplementedError


cdef class DenseDesign(Design):
    def __init__(self, X, center, weights, n_jobs):
        cdef Py_ssize_t size = X.itemsize
        if not reads_in_place(X):
            X = X.copy(order="K")
        Design.__init__(self, X, center, weights, n_jobs)
        cdef const float[:, :] single
        cdef const double[:, :] double_
        if size == 4:
            single = X
            self.matrix.data = &single[0, 0]
        else:
            double_ = X
            self.matrix.data = &double_[0, 0]
        self.matrix.single = size == 4
        self.matrix.rows, self.matrix.cols = self.n_samples, self.n_features
        self.matrix.row_step, self.matrix.col_step = X.strides[0] // size, X.strides[1] // size
        if self.n_features == 1 and self.matrix.row_step == 1:
            self.matrix.col_step = 0  # one long line is quicker than many of length one
        self.matrix.center = self.center_data

    def column_sums(self):
        """The weighted sums and sums of squares of the columns of X - center."""
        cdef const double[::1] weights = (
            np.ones(self.n_samples) if self.weights is None else self.weights
        )

        def kernel(Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, double[:, :] out):
            cdef Matrix block = submatrix(&self.matrix, row, rows, col, out.shape[1])
            with nogil:
                simd.column_sums(&block, &weights[row], &out[0, 0], &out[1, 0])

        sums, squares = self._reduce_rows(kernel, 2)
        return sums, squares

    def _reduce_rows(self, kernel, outputs):
        """Add up ``kernel(row, rows, col, out[outputs, cols])`` over tiles that cover X."""
        n, p = self.n_samples, self.n_features
        if self.matrix.col_step == 1:
            width = max(TASK_ELEMENTS // n, 4 * MIN_LINE)
        else:
            width = max(TASK_ELEMENTS // n, 64)
        bands = row_blocks(n, max(TASK_ELEMENTS // min(width, p), MIN_LINE))
        parts = np.empty((len(bands), outputs, p))
        tiles = [
            (top, bottom - top, left, part[:, left:right])
            for (top, bottom), part in zip(bands, parts)
            for left, right in row_blocks(p, width)
        ]
        parallel_map(lambda tile: kernel(*tile), tiles, self.n_jobs)
        return parts.sum(axis=0)

    def _multiply_in_threads(self, const double[::1] w, double[::1] out):
        def kernel(band):
            cdef Py_ssize_t start = band[0], stop = band[1]
            cdef Matrix block = submatrix(&self.matrix, start, stop - start, 0, self.n_features)
            with nogil:
                simd.matvec(&block, &w[0], &out[start])

        height = max(TASK_ELEMENTS // self.n_features, 4 if self.matrix.col_step == 1 else MIN_LINE)
        parallel_map(kernel, row_blocks(self.n_samples, height), self.n_jobs)

    def _multiply_transposed_in_threads(self, const double[::1] r, double[::1] result):
        def kernel(Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, double[:, :] out):
            cdef Matrix block = submatrix(&self.matrix, row, rows, col, out.shape[1])
            with nogil:
                simd.rmatvec(&block, &r[row], &out[0, 0])

        cdef double[::1] sums = self._reduce_rows(kernel, 1)[0]
        result[:] = sums

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        if self.n_samples * self.n_features < 2 * TASK_ELEMENTS:
            simd.matvec(&self.matrix, w, out)
            return 0
        with gil:
            self._multiply_in_threads(
                <double[:self.n_features]><double*>w, <double[:self.n_samples]>out
            )
        return 0

    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil:
        if self.n_samples * self.n_features < 2 * TASK_ELEMENTS:
            simd.rmatvec(&self.matrix, r, out)
            return 0
        with gil:
            self._multiply_transposed_in_threads(
                <double[:self.n_samples]><double*>r, <double[:self.n_features]>out
            )
        return 0

    cdef void pack_rows(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil:
        cdef Matrix block = submatrix(&self.matrix, start, stop - start, 0, self.n_features)
        cdef const double* scale = self.row_scale + start if self.row_scale else NULL
        simd.pack(&block, scale, out, row_step, col_step)

    cdef void pack_columns(
        self, const Py_ssize_t* columns, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t n = self.n_samples, start = 0, rows, k
        # In C order, a band of rows stays in cache while all the columns are picked from it.
        cdef Py_ssize_t height = 32 if self.matrix.col_step == 1 else n
        cdef Matrix piece
        while start < n:
            rows = min(height, n - start)
            for k in range(count):
                piece = submatrix(&self.matrix, start, rows, columns[k], 1)
                piece.col_step = 0
                simd.pack(
                    &piece, self.row_scale + start if self.row_scale else NULL,
                    out + k * n + start, 1, 0,
                )
            start += rows


cdef void gather(const Compressed* lines, const double* v, double* out) noexcept nogil:
    """out[i] += line i . v"""
    cdef Py_ssize_t i, k, stop
    cdef double even, odd
    for i in range(lines.count):
        even = odd = 0
        k, stop = lines.starts[i], lines.starts[i + 1]
        while k + 1 < stop:
            even += lines.values[k] * v[lines.positions[k]]
            odd += lines.values[k + 1] * v[lines.positions[k + 1]]
            k += 2
        if k < stop:
            even += lines.values[k] * v[lines.positions[k]]
        out[i] += even + odd


cdef void scatter(const Compressed* lines, const double* v, double* out) noexcept nogil:
    """out += the sum of v[i] * line i"""
    cdef Py_ssize_t i, k
    cdef double factor
    for i in range(lines.count):
        factor = v[i]
        if factor != 0:
            for k in range(lines.starts[i], lines.starts[i + 1]):
                out[lines.positions[k]] += factor * lines.values[k]


cdef Compressed view_lines(lines) except *:
    cdef const Py_ssize_t[::1] starts = lines.starts
    cdef const int[::1] positions = lines.positions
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

    cdef void pack_columns(
        self, const Py_ssize_t* columns, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, j, k, at
        for k in range(count):
            j = columns[k]
            for i in range(self.n_samples):
                out[i] = -self.shift[j]
            for at in range(self.columns.starts[j], self.columns.starts[j + 1]):
                out[self.columns.positions[at]] += self.columns.values[at]
            if self.row_scale:
                for i in range(self.n_samples):
                    out[i] *= self.row_scale[i]
            out += self.n_samples
