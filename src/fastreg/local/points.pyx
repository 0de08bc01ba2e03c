"""Single passes over points, which are C-ordered with shape (features, n)."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fastreg._core.buffers cimport first_item, values

from numpy import empty, uint64


def extents(points):
    """The range of each feature."""
    cdef Py_ssize_t i, j, d = len(points), n = points.shape[1]
    cdef const double* x = values(points)
    cdef double low, high
    result = empty(d)
    cdef double* out = values(result)
    for j in range(d):
        low, high = INFINITY, -INFINITY
        for i in range(j * n, j * n + n):
            low, high = min(low, x[i]), max(high, x[i])
        out[j] = high - low
    return result


def confined(points, boxes, scale, double farthest):
    """A copy in which no scaled coordinate is more than `farthest` outside the tree's root."""
    cdef Py_ssize_t i, j, d = len(points), n = points.shape[1]
    cdef const double* x = values(points)
    cdef const double* root = values(boxes) + 2 * d
    cdef const double* factors = values(scale)
    cdef double low, high
    result = empty((d, n))
    cdef double* out = values(result)
    for j in range(d):
        low, high = root[j] - farthest / factors[j], root[d + j] + farthest / factors[j]
        for i in range(j * n, j * n + n):
            out[i] = min(max(x[i], low), high)
    return result


def fingerprints(points):
    """A 64-bit hash of each point. One sort of these is far quicker than one for each feature."""
    cdef Py_ssize_t i, j, d = len(points), n = points.shape[1]
    cdef const double* x = values(points)
    cdef double value
    cdef uint64_t key, bits
    result = empty(n, uint64)
    cdef uint64_t* keys = <uint64_t*>first_item(result, 8)
    for i in range(n):
        key = 0
        for j in range(d):
            value = x[j * n + i] + 0.0  # turns -0.0 into 0.0
            memcpy(&bits, &value, 8)
            key ^= bits
            for _ in range(2):
                key = (key ^ (key >> 32)) * 0x9E3779B97F4A7C15ULL
        keys[i] = key
    return result


def has_repeats(points):
    """Whether any point equals the one before it."""
    cdef Py_ssize_t i, j, d = len(points), n = points.shape[1]
    cdef const double* x = values(points)
    for i in range(1, n):
        for j in range(d):
            if x[j * n + i] != x[j * n + i - 1]:
                break
        else:
            return True
    return False
