"""The operations of every design, and the weighting that they share."""

from libc.stdlib cimport free, malloc

from fastreg._core.buffers cimport values

from numpy import array, ascontiguousarray, column_stack, empty, sqrt, zeros


cdef class Design:
    def __init__(self, X, center, weights, n_jobs):
        self.X, self.weights, self.n_jobs = X, weights, n_jobs
        self.n_samples, self.n_features = X.shape
        if max(self.n_samples, self.n_features) >= 2**31:
            raise ValueError(f"X has shape {X.shape}; each side must be below 2**31.")
        self.center = zeros(self.n_features) if center is None else center
        self.center_data = values(self.center)
        if weights is not None:
            self.root_weights = sqrt(weights)
            self.row_scale = values(self.root_weights)

    def variant(self, center, weights):
        """The design of the same X with another center and other weights."""
        return type(self)(self.X, center, weights, self.n_jobs)

    def matvec(self, w):
        """A w"""
        assert w.shape == (self.n_features,)
        result = empty(self.n_samples)
        cdef const double* factors = values(w)
        cdef double* out = values(result)
        with nogil:
            self.matvec_into(factors, out)
        return result

    def rmatvec(self, r):
        """A' r"""
        assert r.shape == (self.n_samples,)
        result = empty(self.n_features)
        cdef const double* factors = values(r)
        cdef double* out = values(result)
        with nogil:
            self.rmatvec_into(factors, out)
        return result

    def matmat(self, coef):
        """A coef', with a column for each row of `coef`."""
        return column_stack([self.matvec(ascontiguousarray(w)) for w in coef])

    def rmatmat(self, columns):
        """columns' A, with a row for each of the columns."""
        return array([self.rmatvec(ascontiguousarray(r)) for r in columns.T])

    def row_block(self, Py_ssize_t start, Py_ssize_t stop):
        """A[start:stop], dense and in C order."""
        assert 0 <= start < stop <= self.n_samples
        self.prepare_rows()
        result = empty((stop - start, self.n_features))
        cdef double* out = values(result)
        with nogil:
            self.pack_rows(start, stop, out, self.n_features, 1)
        return result

    def prepare_rows(self):
        """Call before `pack_rows`."""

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

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        raise NotImplementedError

    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil:
        raise NotImplementedError
