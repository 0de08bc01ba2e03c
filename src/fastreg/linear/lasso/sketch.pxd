from libc.stdint cimport int16_t

from fastreg.linear.lasso.penalty cimport Penalty


cdef class Sketch:
    cdef int16_t[:, ::1] levels  # a row for each feature
    cdef double[::1] unit
    cdef Py_ssize_t n_samples

    cdef bint bound_pulls(
        self, const double* residual, const double* row_scale, const Py_ssize_t* features,
        Py_ssize_t count, const Penalty* penalty, double* bound,
    ) except -1 nogil
