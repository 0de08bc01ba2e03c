from scipy.linalg.cython_lapack cimport dposv

from fastreg._core.vector cimport simd

cdef enum:
    DEPTH = 5


cdef inline bint extrapolate(const double* iterates, Py_ssize_t size, double* out) noexcept nogil:
    """Anderson's guess at the limit of DEPTH + 1 consecutive iterates of `size` numbers each.

    It is the affine combination of them whose combined step is shortest. Returns False, with
    `out` spoilt, if there is none.
    """
    cdef double[DEPTH][DEPTH] products
    cdef double[DEPTH] mix
    cdef double total = 0
    cdef int depth = DEPTH, one = 1, info
    cdef Py_ssize_t a, b, i
    for a in range(DEPTH):
        for i in range(size):
            out[i] = iterates[(a + 1) * size + i] - iterates[a * size + i]
        for b in range(a + 1):
            products[a][b] = 0
            for i in range(size):
                products[a][b] += out[i] * (iterates[(b + 1) * size + i] - iterates[b * size + i])
        products[a][a] *= 1 + 1e-10
        mix[a] = 1
    dposv("U", &depth, &one, &products[0][0], &depth, mix, &depth, &info)
    for a in range(DEPTH):
        total += mix[a]
    if info != 0 or not 0 < total < 1e300:
        return False
    for i in range(size):
        out[i] = 0
    for a in range(DEPTH):
        simd.axpy(size, mix[a] / total, iterates + (a + 1) * size, out)
    return True
