cdef inline double kth_smallest(double* values, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """The value that sorting would put at index k. Reorders the values."""
    cdef size_t state = 1
    cdef Py_ssize_t i, below
    cdef double a, b, c, pivot, value
    while n > 1:
        # Scattered candidates, so that no natural order of the values makes this quadratic.
        state = state * 1103515245 + 12345
        a, b, c = values[(state >> 8) % <size_t>n], values[n // 2], values[n - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = 0
        for i in range(n):  # swaps every time, since a branch would be mispredicted
            value = values[i]
            values[i] = values[below]
            values[below] = value
            below += value < pivot
        if k < below:
            n = below
            continue
        if below == 0:  # the pivot is the least value: split off all its copies
            for i in range(n):
                value = values[i]
                values[i] = values[below]
                values[below] = value
                below += not value > pivot
            if k < below:
                return pivot
        values, n, k = values + below, n - below, k - below
    return values[0]
