from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


cdef inline double* values(object array) except NULL:
    """The first value of a C-ordered float64 array that the caller keeps alive.

    A typed memoryview costs several times as much, which shows in a fit of a hundred rows.
    """
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef double* first = <double*>view.buf
    cdef bint is_double = view.itemsize == sizeof(double)
    PyBuffer_Release(&view)
    if not is_double:
        raise TypeError("Expected an array of float64.")
    return first
