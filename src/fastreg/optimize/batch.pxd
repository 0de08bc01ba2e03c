from fastreg.optimize.damping cimport Workspace
from fastreg.optimize.fit cimport Fit


cdef class Batch:
    cdef object arrays
    cdef Py_ssize_t count, m, n
    cdef Fit* fits
    cdef Fit** lists  # room for 3 count pointers
    cdef Workspace work
    cdef double* free

    cdef double* take(self, Py_ssize_t size) noexcept
