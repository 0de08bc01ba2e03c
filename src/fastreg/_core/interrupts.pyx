"""Lets a kernel that has released the GIL notice Ctrl-C."""

from fastreg._core.threads import check_interrupt


cdef int pause() except -1 nogil:
    with gil:
        check_interrupt()
    return 0
