from fastreg.linear.lasso.working_set cimport WorkingSet


cdef class PathRecord:
    cdef Py_ssize_t n_points, n_entries
    cdef Py_ssize_t[::1] points, features
    cdef double[::1] values

    cdef int append(self, WorkingSet members) except -1 nogil
