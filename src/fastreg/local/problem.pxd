from libc.math cimport sqrt

from fastreg.local.tree cimport LEAF, Tree

cpdef enum Kernel:
    GAUSSIAN
    TRICUBE
    EPANECHNIKOV


cdef class Basis:
    cdef readonly Py_ssize_t degree, terms, monomials
    cdef Py_ssize_t[::1] parent, variable, product
    cdef Py_ssize_t[:, ::1] powers


cdef class Problem:
    cdef Tree tree
    cdef const double* y
    cdef const double* weights
    cdef const double* noise  # each row's variance, or NULL if only the fit is wanted
    cdef const double* queries  # [d][m]
    cdef const double* radii  # [m], for a compact kernel
    cdef const Py_ssize_t* left_out  # [m], or NULL
    cdef double* results  # [fit, leverage, variance][m]; NaN marks a fit that is still to do
    cdef Py_ssize_t m
    cdef Basis basis
    cdef Kernel kernel
    cdef double max_extrapolation, mass, cutoff, neglected
    cdef tuple owners
    cdef object radii_owner, weights_owner
    cdef readonly object output


cdef inline double compact_weight(Kernel kernel, double square) noexcept nogil:
    """The weight at a squared distance, in radii. What rounding puts just inside is outside."""
    cdef double weight
    if kernel == TRICUBE:
        weight = 1 - square * sqrt(square)
        weight = weight * weight * weight
    else:
        weight = 1 - square
    return weight if square < 1 - 1e-14 else 0


cdef inline void fill_monomials(
    Basis basis, Py_ssize_t monomials, const double* coordinates, Py_ssize_t step,
    Py_ssize_t count, double* out,
) noexcept nogil:
    """out[a] = out[0] times monomial a of the coordinates, at `count` points, rows `step` apart."""
    cdef const double* parent
    cdef const double* factor
    cdef Py_ssize_t a, i
    for a in range(1, monomials):
        parent, factor = out + basis.parent[a] * step, coordinates + basis.variable[a] * step
        for i in range(count):
            out[a * step + i] = parent[i] * factor[i]


cdef inline double row_weight(Problem problem, Py_ssize_t row, bint squared) noexcept nogil:
    """What multiplies the kernel in the fit's moments, or its square in those of the variance."""
    cdef double weight = problem.weights[row]
    return weight * weight * problem.noise[row] if squared else weight


cdef inline void fill_features(
    Problem problem, Py_ssize_t start, Py_ssize_t count, const double* coordinates, bint squared,
    double* out,
) noexcept nogil:
    """What each row of a leaf adds to each moment when the kernel is 1, as out[moment][LEAF]."""
    cdef Py_ssize_t a, i, monomials = problem.basis.monomials
    cdef const double* y = problem.y + start
    for i in range(count):
        out[i] = row_weight(problem, start + i, squared)
    fill_monomials(problem.basis, monomials, coordinates, LEAF, count, out)
    for a in range(problem.basis.terms):
        for i in range(count):
            out[(monomials + a) * LEAF + i] = out[a * LEAF + i] * y[i]
