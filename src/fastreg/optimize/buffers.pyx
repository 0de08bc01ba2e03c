"""Arrays for callbacks, and checks of what they return."""

from fastreg._core.buffers cimport address

import numpy as np

cdef object empty = np.empty, ndarray = np.ndarray


cdef object new_vector(Py_ssize_t n, const double* values):
    array = empty(n)
    copy(n, values, address(array))
    return array


cpdef object real_array(object returned, str source):
    """What the callback named `source` returned, as a C-contiguous float64 array."""
    array = np.asarray(returned)
    if returned is None or array.dtype.kind not in "fiubO":
        found = "None" if returned is None else f"values of type {array.dtype}"
        raise TypeError(f"{source} must return real numbers. Got {found} instead.")
    return np.ascontiguousarray(array, dtype=np.float64)


cdef int read_vector(object returned, Py_ssize_t n, double* out, str source) except -1:
    cdef const double* data = plain_doubles(returned, n) if type(returned) is ndarray else NULL
    if not data:
        returned = real_array(returned, source)
        if returned.size != n:
            raise ValueError(f"{source} must return {n} values. Got {returned.size} instead.")
        data = address(returned)
    copy(n, data, out)
    return 0
