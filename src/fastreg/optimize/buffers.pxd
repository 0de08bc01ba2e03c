# Moving doubles between NumPy arrays and pointers. Typed memoryviews would cost more than a
# small callback does.

from cpython.buffer cimport (
    PyBUF_RECORDS_RO,
    PyBuffer_IsContiguous,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from libc.string cimport memcpy


cdef inline const double* plain_doubles(object array, Py_ssize_t size) except? NULL:
    """The data of an ndarray that holds `size` contiguous native doubles, or else NULL."""
    cdef Py_buffer view
    cdef const double* data = NULL
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    if (
        view.format[0] == b"d" and view.format[1] == 0
        and view.len == size * <Py_ssize_t>sizeof(double) and PyBuffer_IsContiguous(&view, b"C")
    ):
        data = <const double*>view.buf
    PyBuffer_Release(&view)
    return data


cdef inline void copy(Py_ssize_t n, const double* source, double* target) noexcept nogil:
    memcpy(target, source, n * sizeof(double))


cdef object new_vector(Py_ssize_t n, const double* values)
cpdef object real_array(object returned, str source)
cdef int read_vector(object returned, Py_ssize_t n, double* out, str source) except -1
