"""The design of an array with any strides, which is read where it lies."""

from fastreg._core.blas cimport gemm
from fastreg._core.buffers cimport values
from fastreg._core.matrix cimport is_by_row, submatrix, view_matrix
from fastreg._core.vector cimport simd
from fastreg.linear.design.product cimport (
    MIN_LINE, TASK_ELEMENTS, Product, band_height, find_product, readable_by_blas,
)

from numpy import ascontiguousarray, empty, ones

from fastreg._core.threads import parallel_map, row_blocks


cpdef bint reads_in_place(X) except -1:
    """Whether a design can read the array X without a copy."""
    return X.dtype.char in "fd" and X.flags.aligned and X.dtype.isnative


cdef class DenseDesign(Design):
    def __init__(self, X, center, weights, n_jobs):
        if not reads_in_place(X):
            X = X.astype(X.dtype.char)
        Design.__init__(self, X, center, weights, n_jobs)
        self.matrix = view_matrix(X)
        self.matrix.center = self.center_data

    def column_sums(self):
        """The weighted sums and sums of squares of the columns of X - center."""
        weight_array = ones(self.n_samples) if self.weights is None else self.weights
        cdef const double* weights = values(weight_array)

        def kernel(Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, double[:, :] out):
            cdef Matrix block = submatrix(&self.matrix, row, rows, col, out.shape[1])
            with nogil:
                simd.column_sums(&block, weights + row, &out[0, 0], &out[1, 0])

        sums, squares = self._reduce_rows(kernel, 2)
        return sums, squares

    def matmat(self, coef):
        assert coef.shape[1] == self.n_features
        coef, result = ascontiguousarray(coef), empty((self.n_samples, len(coef)))
        cdef Product product = Product(
            self.matrix, values(coef), NULL, len(coef), values(result), False
        )
        find_product(&product, self.n_jobs)
        if self.row_scale:
            result *= self.root_weights[:, None]
        return result

    def rmatmat(self, columns):
        assert len(columns) == self.n_samples
        columns = ascontiguousarray(columns)
        cdef Py_ssize_t count = columns.shape[1]
        cdef const double* factors = values(columns)
        if count <= 1:
            return Design.rmatmat(self, columns).reshape(count, self.n_features)

        def kernel(Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, double[:, :] out):
            cdef Py_ssize_t width = out.shape[1], done = 0, band
            cdef Py_ssize_t height = min(band_height(&self.matrix, width), rows)
            cdef double[::1] packed = empty(height * width)
            cdef bint by_row = is_by_row(&self.matrix)
            cdef Matrix block
            with nogil:
                while done < rows:
                    band = min(height, rows - done)
                    block = submatrix(&self.matrix, row + done, band, col, width)
                    block = readable_by_blas(
                        &block, self.row_scale + row + done if self.row_scale else NULL, &packed[0]
                    )
                    gemm(
                        True, not by_row, count, width, band, 1, factors + (row + done) * count,
                        count, <const double*>block.data, max(block.row_step, block.col_step),
                        done > 0, &out[0, 0], self.n_features,
                    )
                    done += band

        return self._reduce_rows(kernel, count)

    def _reduce_rows(self, kernel, outputs):
        """Add up ``kernel(row, rows, col, out[outputs, cols])`` over tiles that cover X."""
        n, p = self.n_samples, self.n_features
        if n * p <= TASK_ELEMENTS:
            result = empty((outputs, p))
            kernel(0, n, 0, result)
            return result
        width = max(TASK_ELEMENTS // n, 4 * MIN_LINE if is_by_row(&self.matrix) else 64)
        bands = row_blocks(n, max(TASK_ELEMENTS // min(width, p), MIN_LINE, 16 * outputs))
        parts = empty((len(bands), outputs, p))
        tiles = [
            (top, bottom - top, left, part[:, left:right])
            for (top, bottom), part in zip(bands, parts)
            for left, right in row_blocks(p, width)
        ]
        parallel_map(lambda tile: kernel(*tile), tiles, self.n_jobs)
        return parts.sum(axis=0)

    def _multiply_transposed_in_threads(self, const double[::1] r, double[::1] result):
        def kernel(Py_ssize_t row, Py_ssize_t rows, Py_ssize_t col, double[:, :] out):
            cdef Matrix block = submatrix(&self.matrix, row, rows, col, out.shape[1])
            with nogil:
                simd.rmatvec(&block, &r[row], &out[0, 0])

        cdef double[::1] sums = self._reduce_rows(kernel, 1)[0]
        result[:] = sums

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        cdef Product product = Product(self.matrix, w, NULL, 1, out, False)
        if self.n_samples * self.n_features < 2 * TASK_ELEMENTS:
            simd.matvec(&self.matrix, w, out)
            return 0
        with gil:
            find_product(&product, self.n_jobs)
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
        self, const Py_ssize_t* columns, Py_ssize_t count, double* out, Py_ssize_t step
    ) noexcept nogil:
        """Write the given columns of A to `out`, `step` apart."""
        cdef Py_ssize_t n = self.n_samples, start = 0, rows, k
        # In C order, a band of rows stays in cache while all the columns are picked from it.
        cdef Py_ssize_t height = 32 if is_by_row(&self.matrix) else n
        cdef Matrix piece
        while start < n:
            rows = min(height, n - start)
            for k in range(count):
                piece = submatrix(&self.matrix, start, rows, columns[k], 1)
                piece.col_step = 0
                simd.pack(
                    &piece, self.row_scale + start if self.row_scale else NULL,
                    out + k * step + start, 1, 0,
                )
            start += rows
