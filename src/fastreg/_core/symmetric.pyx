"""Symmetric row-major matrices that are given by their upper triangle, and their factors.

LAPACK sees that triangle as the lower one.
"""

from libc.math cimport hypot
from libc.string cimport memmove
from scipy.linalg.cython_blas cimport dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from fastreg._core.blas cimport syrk
from fastreg._core.buffers cimport values
from fastreg._core.interrupts cimport pause
from fastreg._core.vector cimport simd

from fastreg._core.threads import blas_threads_for

cdef enum:
    FEW_COLUMNS = 3  # up to here, one solve for each beats a blocked one
    # Columns that are factored between two looks for Ctrl-C.
    FIRST_BLOCK = 2048
    BLOCK = 256


cdef void mirror_upper(double* matrix, Py_ssize_t n, Py_ssize_t step) noexcept nogil:
    """Copy the upper triangle to the lower, eight rows at a time to use whole cache lines."""
    cdef Py_ssize_t top, i, j
    for top in range(0, n, 8):
        for j in range(min(top + 8, n)):
            for i in range(max(top, j + 1), min(top + 8, n)):
                matrix[i * step + j] = matrix[j * step + i]


cdef bint extend_cholesky(double* matrix, int step, int done, int n) except -1 nogil:
    """Turn columns done:n into those of R, where R'R is the matrix and `done` are R's already.

    Returns False if the matrix is not positive definite.
    """
    cdef int count, j, info
    cdef double one = 1
    cdef double* corner
    while done < n:
        count = min(n - done, <int>BLOCK if done else <int>FIRST_BLOCK)
        corner = matrix + <Py_ssize_t>done * step + done
        if done:
            if count > FEW_COLUMNS:
                dtrsm("R", "L", "T", "N", &count, &done, &one, matrix, &step, matrix + done, &step)
            else:
                for j in range(done, done + count):
                    dtrsv("L", "N", "N", &done, matrix, &step, matrix + j, &step)
            syrk(True, count, done, -1, matrix + done, step, 1, corner, step)
        dpotrf("L", &count, corner, &step, &info)
        if info:
            return False
        done += count
        if done < n:
            pause()
    return True


cdef void divide(
    const double* factor, int step, int n, bint transposed, double* rows, int count
) noexcept nogil:
    """Replace each of `count` rows v by R^-1 v, or by R'^-1 v, for the upper triangle R."""
    cdef char op = b"N" if transposed else b"T"
    cdef double one = 1
    cdef int gap = 1
    if n and count == 1:
        dtrsv(b"L", &op, b"N", &n, <double*>factor, &step, rows, &gap)
    elif n and count:
        dtrsm(b"L", b"L", &op, b"N", &n, &count, &one, <double*>factor, &step, rows, &n)


cdef void delete_column(
    double* factor, Py_ssize_t step, Py_ssize_t n, Py_ssize_t column, double* rows, Py_ssize_t width
) noexcept nogil:
    """Close the gap in an upper triangle by rotations, which also turn n `rows` of this width."""
    cdef Py_ssize_t a, start
    cdef double* entry
    cdef double radius, cosine, sine
    for a in range(n):
        start = max(column, a - 1)
        entry = factor + a * step + start
        memmove(entry, entry + 1, (n - 1 - start) * sizeof(double))
        if a > column:
            radius = hypot((entry - step)[0], entry[0])
            cosine, sine = (entry - step)[0] / radius, entry[0] / radius
            simd.rotate(n - 1 - start, cosine, sine, entry - step, entry)
            if rows:
                simd.rotate(width, cosine, sine, rows + (a - 1) * width, rows + a * width)


def symmetrise(matrix):
    mirror_upper(values(matrix), len(matrix), len(matrix))


def cholesky_in_place(matrix):
    """Replace the upper triangle by its Cholesky factor, and say whether there is one."""
    cdef double* data = values(matrix)
    cdef int n = len(matrix)
    cdef bint definite = False
    with blas_threads_for(n, threaded_from=64):
        with nogil:
            definite = extend_cholesky(data, n, 0, n)
    return definite
