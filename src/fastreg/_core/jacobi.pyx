"""LAPACK's Jacobi SVD without the GIL, which SciPy's own wrapper holds."""

from scipy.linalg.cython_lapack cimport dgejsv

import numpy as np


def jacobi_svd(square):
    """s, U and V, accurate however the columns are scaled (Demmel and Veselic, 1992)."""
    cdef int n = len(square), work_size = 2 * n * n + 70 * n + 7, info
    values, left, right = np.empty(n), np.empty((n, n), order="F"), np.empty((n, n), order="F")
    cdef double[::1, :] A = np.array(square, order="F"), U = left, V = right
    cdef double[::1] s = values, work = np.empty(work_size)
    cdef int[::1] integer_work = np.empty(4 * n + 3, np.intc)
    with nogil:
        dgejsv(
            "C", "U", "V", "N", "N", "N", &n, &n, &A[0, 0], &n, &s[0], &U[0, 0], &n, &V[0, 0], &n,
            &work[0], &work_size, &integer_work[0], &info,
        )
    if info:
        raise np.linalg.LinAlgError("The singular value decomposition did not converge.")
    return values * (work[0] / work[1]), left, right
