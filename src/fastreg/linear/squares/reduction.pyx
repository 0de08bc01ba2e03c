"""A least squares problem reduced to a triangle, and the quick way there: Cholesky."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, hypot, isfinite, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dpocon

from fastreg._core.blas cimport gemm
from fastreg._core.buffers cimport values
from fastreg._core.symmetric cimport divide, extend_cholesky
from fastreg._core.vector cimport simd

from numpy import empty, intc, zeros

from fastreg._core.precision import SMALLEST_SQUARE

# Cross-products lose the digits of the inverse of their correlation matrix. Half may go.
MAX_AMPLIFICATION = 1e8
# An upper bound on the amplification that is low enough to need no sharper estimate.
cdef double HARMLESS_AMPLIFICATION = 1e3
FIELDS = "weight centred location basis triangle rotated total_squares alpha noise".split()


@cython.final
cdef class Reduction:
    """|y - Xw - b|^2 + alpha |w|^2 = |rotated - triangle u|^2 + constant, where w = basis u.

    All arrays are C-ordered float64, and those that concern targets have one row for each.

    Attributes
    ----------
    weight : float
        The total weight of the rows.
    origin, offset : ndarray
        Their sum is the mean of [X Y], or zero if the model is not `centred`.
    location : tuple
        The origin and offset of that mean, whether or not the model is centred.
    basis : ndarray of shape (n_features, rank), or None at full rank
        Orthonormal columns that span the rows of X. The shortest solution lies among them.
    triangle : ndarray of shape (rank, rank)
    rotated : ndarray of shape (n_targets, rank)
    total_squares : ndarray of shape (n_targets,)
        The objective at w = 0.
    noise : float
        An estimate of the relative error that rounding leaves in `solve`.
    summary : RowSummary, TriangularSummary or None
        What it was made from, if that is accurate enough to take further rows.
    """

    cdef public double weight, alpha, noise
    cdef public bint centred
    cdef public object location, origin, offset, basis, triangle, rotated, total_squares, summary

    def __init__(
        self, weight, centred, location, basis, triangle, rotated, total_squares, alpha, noise
    ):
        self.weight, self.centred, self.alpha, self.noise = weight, centred, alpha, noise
        self.location, self.basis = location, basis
        self.origin, self.offset = location if centred else 2 * (zeros(len(location[0])),)
        self.triangle, self.rotated, self.total_squares = triangle, rotated, total_squares

    def replace(self, **changes):
        """A copy with some attributes changed, and no summary."""
        return Reduction(**{name: getattr(self, name) for name in FIELDS} | changes)

    def __reduce__(self):
        return Reduction, tuple([getattr(self, name) for name in FIELDS])

    @property
    def n_features(self):
        return len(self.origin) - len(self.rotated)

    def products_underflow(self):
        """Whether the products of X with rounding-sized residuals are too small for doubles."""
        cdef Py_ssize_t j, rank = len(self.triangle)
        cdef const double* triangle = values(self.triangle)
        cdef double smallest = 1
        for j in range(rank):
            smallest = min(smallest, fabs(triangle[j * rank + j]))
        return smallest * sqrt(simd.max_abs(len(self.rotated), values(self.total_squares))) < 1e-280

    def rotate(self, gradient):
        """triangle'^-1 basis' g for each row g. Rows X'y give `rotated`."""
        cdef int count = len(gradient), rank = len(self.triangle), p = gradient.shape[1]
        result = empty((count, rank))
        cdef double* out = values(result)
        if self.basis is None:
            assert p == rank
            memcpy(out, values(gradient), <size_t>count * rank * sizeof(double))
        elif rank:
            assert p == len(self.basis)
            gemm(
                False, False, count, rank, p, 1, values(gradient), p, values(self.basis), rank,
                0, out, rank,
            )
        divide(values(self.triangle), rank, rank, True, out, count)
        return result

    cdef object unrotate(self, rotated):
        cdef int count = len(rotated), rank = len(self.triangle), p
        reduced = rotated.copy()
        divide(values(self.triangle), rank, rank, False, values(reduced), count)
        if self.basis is None:
            return reduced
        p = len(self.basis)
        result = zeros((count, p))
        if rank:
            gemm(
                False, True, count, p, rank, 1, values(reduced), rank, values(self.basis), rank,
                0, values(result), p,
            )
        return result

    def intercepts(self, coef):
        """The best intercept for each target's row of `coef`."""
        cdef Py_ssize_t t, k = len(self.rotated), p = len(self.origin) - k
        assert coef.shape == (k, p)
        result = empty(k)
        cdef double* out = values(result)
        cdef const double* origin = values(self.origin)
        cdef const double* offset = values(self.offset)
        cdef const double* w = values(coef)
        for t in range(k):
            out[t] = (origin[p + t] - simd.dot(p, origin, w + t * p)) + (
                offset[p + t] - simd.dot(p, offset, w + t * p)
            )
            if not isfinite(out[t]):
                raise ValueError("The coefficients overflow float64. Rescale X or y.")
        return result

    def solve(self):
        """The coefficients, of shape (n_targets, n_features), and the intercepts."""
        coef = self.unrotate(self.rotated)
        return coef, self.intercepts(coef)

    def correct(self, coef, intercept, gradient, moments):
        """Take a Newton step in place, given the results of `residual_gradient`.

        Returns each target's residual sum of squares after the step, if alpha is zero.
        """
        cdef Py_ssize_t t, k = len(self.rotated), p = len(self.origin) - k
        cdef Py_ssize_t rank = len(self.triangle)
        rotated = self.rotate(gradient)
        steps, result = self.unrotate(rotated), empty(k)
        cdef double* w = values(coef)
        cdef double* b = values(intercept)
        cdef double* squares = values(result)
        cdef const double* origin = values(self.origin)
        cdef const double* offset = values(self.offset)
        cdef const double* sums = values(moments)
        cdef const double* gain = values(rotated)
        cdef const double* step = values(steps)
        cdef double shift
        for t in range(k):
            shift = sums[2 * t] / self.weight if self.centred else 0
            simd.axpy(p, 1, step, w + t * p)
            b[t] += shift - simd.dot(p, origin, step) - simd.dot(p, offset, step)
            squares[t] = max(sums[2 * t + 1] - shift * sums[2 * t] - simd.dot(rank, gain, gain), 0)
            step += p
            gain += rank
        return result


cdef double amplification_of(double* factor, int p, double* work) except -1:
    """The 1-norm of (factor' factor)^-1, estimated or bounded. `work` holds 3p values."""
    # The inverse of a triangle is bounded by that of its magnitudes, negated off the diagonal.
    cdef Py_ssize_t i, j
    cdef double reciprocal, one = 1, bound = 0
    cdef int info
    for i in range(p):
        work[i] = 1
    for i in range(p):
        work[i] /= factor[i * p + i]
        for j in range(i + 1, p):
            work[j] += fabs(factor[i * p + j]) * work[i]
    for i in range(p - 1, -1, -1):
        for j in range(i + 1, p):
            work[i] += fabs(factor[i * p + j]) * work[j]
        work[i] /= factor[i * p + i]
        bound += work[i]
        if not bound <= HARMLESS_AMPLIFICATION:
            break
    else:
        return bound
    cdef int[::1] integer_work = empty(p, intc)
    dpocon(b"L", &p, factor, &p, &one, &reciprocal, work, &integer_work[0], &info)
    return 1 / reciprocal if reciprocal > 0 else INFINITY


def reduce_products(summary, int p, bint centred, double alpha, double epsilon):
    """The `Reduction` of a `RowSummary` of `p` features, or None if it could not be trusted.

    That is so if the columns are too nearly dependent for cross-products, or may be dependent
    within `epsilon`, the relative rounding of the values of X.
    """
    product_array = summary.products if centred else summary.products_about_zero()
    cdef Py_ssize_t i, j, t, width = len(product_array), k = width - p
    cdef double square, rounding = 0, root_weight = sqrt(summary.weight) if centred else 0
    cdef double smallest = SMALLEST_SQUARE
    cdef bint definite
    triangle_array, scratch = zeros((p, p)), empty(4 * p)
    cdef const double* products = values(product_array)
    cdef const double* origin = values(summary.origin)
    cdef double* triangle = values(triangle_array)
    cdef double* norms = values(scratch)
    cdef double* scales = norms + p
    for j in range(p):
        square = products[j * width + j] + alpha
        if not smallest < square < INFINITY:
            return None
        norms[j] = sqrt(square)
        scales[j] = 1 / norms[j]
        rounding += (epsilon * hypot(1, root_weight * origin[j] * scales[j])) ** 2
    with nogil:
        for i in range(p):
            triangle[i * p + i] = 1
            for j in range(i + 1, p):
                triangle[i * p + j] = products[i * width + j] * scales[i] * scales[j]
        definite = extend_cholesky(triangle, p, 0, p)
    if not definite:
        return None
    cdef double amplification = amplification_of(triangle, p, scales)
    if not (amplification <= <double>MAX_AMPLIFICATION and amplification * rounding < 1):
        return None
    for i in range(p):
        for j in range(i, p):
            triangle[i * p + j] *= norms[j]

    rotated_array, total_array = empty((k, p)), empty(k)
    cdef double* rotated = values(rotated_array)
    cdef double* total_squares = values(total_array)
    for t in range(k):
        memcpy(rotated + t * p, products + (p + t) * width, p * sizeof(double))
        total_squares[t] = max(products[(p + t) * width + p + t], 0)
    divide(triangle, p, p, True, rotated, k)
    return Reduction(
        summary.weight, centred, (summary.origin, summary.offset), None, triangle_array,
        rotated_array, total_array, alpha, DBL_EPSILON * max(amplification, 1),
    )
