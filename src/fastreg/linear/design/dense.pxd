from fastreg._core.matrix cimport Matrix
from fastreg.linear.design.base cimport Design


cdef class DenseDesign(Design):
    cdef Matrix matrix

    cdef void pack_columns(
        self, const Py_ssize_t* columns, Py_ssize_t count, double* out, Py_ssize_t step
    ) noexcept nogil


cpdef bint reads_in_place(X) except -1
