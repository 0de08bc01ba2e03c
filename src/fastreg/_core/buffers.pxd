# Pointers into NumPy arrays, which the caller keeps alive. A typed memoryview costs several times
# as much, which shows in a fit of a hundred rows.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


cdef inline void* first_item(object array, Py_ssize_t itemsize) except NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* first = view.buf
    cdef bint fits = view.itemsize == itemsize
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError(f"Expected an array with items of {itemsize} bytes.")
    return first


cdef inline double* values(object array) except NULL:
    """The first value of a C-ordered float64 array."""
    return <double*>first_item(array, sizeof(double))


cdef inline double* address(object array) except? NULL:
    """`values`, or NULL for None."""
    return NULL if array is None else values(array)


cdef inline double* aligned(object array) except NULL:
    """The first value on a cache line, in an array with 8 to spare. Split loads cost double."""
    return <double*>((<size_t>values(array) + 63) & ~<size_t>63)
