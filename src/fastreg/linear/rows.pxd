from fastreg._core.matrix cimport Matrix
from fastreg.linear.design.base cimport Design


cdef class Rows:
    cdef readonly Py_ssize_t n_samples, n_features, width
    cdef Design design
    cdef object owners
    cdef bint dense
    cdef Matrix features, targets
    cdef const double* row_scale

    cdef void pack(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil
