# build: exact
"""Polynomials in Newton's form on Leja points of the data, as a design that is never stored.

Column k is the product of (x - nodes[j]) * scales[j] for j up to k. Each node is the x at which
the column before it is largest, which is Gaussian elimination with pivoting on the matrix of
powers. So the columns stay well apart however x is spread, and each value is accurate to its
last digits however far x is from zero.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, frexp, isfinite, ldexp, sqrt

from fastreg._core.buffers cimport address, values
from fastreg._core.compensated cimport add_product
from fastreg._core.interrupts cimport account
from fastreg._core.vector cimport simd
from fastreg.linear.design.base cimport Design

from numpy import empty, ndarray, zeros

from fastreg._core.inputs import reject_non_finite

cdef enum:
    BLOCK = 128


def choose_nodes(predictor, weights, Py_ssize_t degree):
    """The nodes and scales of up to `degree` columns, and the next node.

    There are fewer columns if x has no more than `degree` distinct values with weight.
    """
    cdef Py_ssize_t i, k, n = len(predictor), pivot = 0 if weights is None else weights.argmax()
    cdef const double* x = values(predictor)
    if not isfinite(simd.max_abs(n, x)):
        reject_non_finite(X=predictor)
    heights, node_array, scale_array = empty(n), empty(degree + 1), empty(degree)
    cdef const double* weight = address(weights)
    cdef double* column = values(heights)
    cdef double* nodes = values(node_array)
    cdef double* scales = values(scale_array)
    cdef double largest, scale = 1
    cdef Py_ssize_t work = 0
    cdef int exponent
    for i in range(n):
        column[i] = sqrt(weight[i]) / sqrt(weight[pivot]) if weight else 1
    nodes[0] = x[pivot]
    for k in range(degree):
        with nogil:
            largest = 0
            for i in range(n):
                column[i] *= scale * fabs(x[i] - nodes[k])
                if column[i] > largest:
                    largest, pivot = column[i], i
            account(&work, 4 * n)
        for i in range(k + 1):
            if fabs(x[pivot] - nodes[i]) <= 2 * DBL_EPSILON * fabs(nodes[i]):
                return node_array[:k + 1], scale_array[:k]
        frexp(largest, &exponent)
        scale = ldexp(1, -max(exponent, -1000))  # a power of two, which adds no rounding
        nodes[k + 1], scales[k] = x[pivot], scale
    return node_array, scale_array


def to_powers(newton, nodes, scales):
    """For each row of Newton coefficients, those of 1, x, x^2, ..., by Horner's rule.

    Far from zero the terms cancel, so the rule runs in twice the precision.
    """
    cdef Py_ssize_t t, k, j, count = len(newton), degree = len(scales)
    assert newton.shape[1] == degree <= len(nodes)
    result, errors = zeros((count, degree + 1)), zeros(count * (degree + 1))
    cdef const double* coef = values(newton)
    cdef const double* node = values(nodes)
    cdef const double* scale = values(scales)
    cdef double* high = values(result)
    cdef double* low = values(errors)
    cdef double total, error
    for t in range(count):
        for k in range(degree - 1, -1, -1):
            add_product(high, low, coef[t * degree + k], 1)
            for j in range(degree - k, -1, -1):  # times (x - node) * scale
                total, error = high[j - 1] if j else 0, (low[j - 1] if j else 0) - node[k] * low[j]
                add_product(&total, &error, -node[k], high[j])
                high[j], low[j] = total * scale[k], error * scale[k]
        for j in range(degree + 1):
            high[j] += low[j]
        high += degree + 1
        low += degree + 1
    return result


cdef class NewtonDesign(Design):
    """Offers row blocks and products with vectors."""

    cdef object node_array, scale_array
    cdef const double* x
    cdef const double* nodes
    cdef const double* scales

    def __init__(self, x, nodes, scales, weights=None):
        assert len(nodes) >= len(scales)
        self.x, self.nodes, self.scales = values(x), values(nodes), values(scales)
        self.node_array, self.scale_array = nodes, scales
        # Only the shape, and the values if they turn out not to be finite, are read from this.
        shaped = ndarray((len(x), len(scales)), x.dtype, x, 0, (8, 0))
        Design.__init__(self, shaped, None, weights, None)

    def variant(self, center, weights):
        cdef NewtonDesign twin = NewtonDesign.__new__(NewtonDesign)
        twin.x, twin.nodes, twin.scales = self.x, self.nodes, self.scales
        twin.node_array, twin.scale_array = self.node_array, self.scale_array
        Design.__init__(twin, self.X, center, weights, None)
        return twin

    cdef inline void advance(
        self, Py_ssize_t k, Py_ssize_t start, Py_ssize_t count, double* column
    ) noexcept nogil:
        """Turn `count` rows of column k - 1 into those of column k."""
        cdef const double* x = self.x + start
        cdef double node = self.nodes[k], scale = self.scales[k]
        cdef Py_ssize_t i
        if k == 0:
            for i in range(count):
                column[i] = 1
        for i in range(count):
            column[i] *= (x[i] - node) * scale

    cdef void pack_rows(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil:
        cdef double[BLOCK] column
        cdef Py_ssize_t i, k, count
        cdef double center
        while start < stop:
            count = min(<Py_ssize_t>BLOCK, stop - start)
            for k in range(self.n_features):
                self.advance(k, start, count, column)
                center = self.center_data[k]
                for i in range(count):
                    out[i * row_step + k * col_step] = (column[i] - center) * (
                        self.row_scale[start + i] if self.row_scale else 1
                    )
            start += count
            out += count * row_step

    cdef int multiply(self, const double* w, double* out) except -1 nogil:
        cdef double[BLOCK] column
        cdef Py_ssize_t i, k, count, start = 0
        cdef double center, factor
        while start < self.n_samples:
            count = min(<Py_ssize_t>BLOCK, self.n_samples - start)
            for i in range(count):
                out[start + i] = 0
            for k in range(self.n_features):
                self.advance(k, start, count, column)
                center, factor = self.center_data[k], w[k]
                for i in range(count):
                    out[start + i] += (column[i] - center) * factor
            start += count
        return 0

    cdef int multiply_transposed(self, const double* r, double* out) except -1 nogil:
        cdef double[BLOCK] column
        cdef Py_ssize_t i, k, count, start = 0
        for k in range(self.n_features):
            out[k] = 0
        while start < self.n_samples:
            count = min(<Py_ssize_t>BLOCK, self.n_samples - start)
            for k in range(self.n_features):
                self.advance(k, start, count, column)
                for i in range(count):
                    out[k] += (column[i] - self.center_data[k]) * r[start + i]
            start += count
        return 0
