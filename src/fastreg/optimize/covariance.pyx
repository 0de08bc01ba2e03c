"""The covariance of fitted parameters, where some may be undetermined."""

from libc.math cimport INFINITY, fabs, sqrt

from fastreg._core.interrupts cimport account
from fastreg._core.vector cimport simd
from fastreg.optimize.damping cimport reduce_all
from fastreg.optimize.triangle cimport invert, noise_in_column, row_of, solve


cdef int write_covariance(Fit* fit, Workspace* work, bint absolute, double* out) except -1 nogil:
    """(J'J)^-1, times the residual variance unless `absolute`.

    A parameter whose column is zero, or takes part in a dependence, gets infinity in its row and
    column. The others have the same covariance whichever of those columns are left out.
    """
    cdef Py_ssize_t i, j, n = fit.n, freedom = fit.points, spent = 0
    cdef double* units = work.second
    cdef double tolerance
    reduce_all(fit, work)
    invert(&fit.reduced, work.inverse, work.spreads)
    for j in range(n):
        freedom -= row_of(&fit.reduced, j)[j] != 0
    cdef double deviation = 1 if absolute else fit.misfit / sqrt(freedom) if freedom else INFINITY
    for j in range(n):
        if row_of(&fit.reduced, j)[j]:
            units[j] = deviation / fit.factor.lengths[j] / fit.reduced.lengths[j]
        elif work.held[j]:
            units[j] = 0
        else:
            units[j] = INFINITY
            for i in range(j):
                work.first[i] = row_of(&fit.reduced, i)[j]
            solve(&fit.reduced, j, work.first)
            tolerance = noise_in_column(&fit.reduced, fit.noise, j)
            for i in range(j):
                if fabs(work.first[i]) > min(tolerance * work.spreads[i], 0.01):
                    units[i] = INFINITY
    for i in range(n):
        account(&spent, i * n)
        for j in range(i + 1):
            out[i * n + j] = out[j * n + i] = (
                INFINITY if max(units[i], units[j]) == INFINITY
                else units[i] * simd.dot(n, work.inverse + i * n, work.inverse + j * n) * units[j]
            )
    return 0
