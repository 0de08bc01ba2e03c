cdef class Design:
    cdef readonly Py_ssize_t n_samples, n_features
    cdef readonly object X, center, weights, root_weights, n_jobs
    cdef const double* center_data
    cdef const double* row_scale  # root_weights, or NULL

    cdef int matvec_into(self, const double* w, double* out) except -1 nogil
    cdef int rmatvec_into(self, const double* r, double* out) except -1 nogil
    cdef void pack_rows(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil

    # For subclasses: the products before row scaling.
    cdef int multiply(self, const double* w, double* out) except -1 nogil
    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil
