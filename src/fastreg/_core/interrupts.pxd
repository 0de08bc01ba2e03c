cdef int pause() except -1 nogil


cdef inline int account(Py_ssize_t* work, Py_ssize_t amount) except -1 nogil:
    """Count operations, and look for Ctrl-C every few milliseconds' worth."""
    work[0] += amount
    if work[0] > 20_000_000:
        work[0] = 0
        pause()
    return 0
