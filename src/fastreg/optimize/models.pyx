"""The ways in which Levenberg-Marquardt calls the user's function."""

from libc.float cimport DBL_EPSILON, FLT_EPSILON

from fastreg._core.buffers cimport address
from fastreg.optimize.buffers cimport copy, new_vector, plain_doubles, read_vector, real_array

import numpy as np

cdef object ndarray = np.ndarray


cdef class Model:
    """`function(x)` returns m values, of which `first` is a sample.

    `weights` (m values, a row for each fit, or None) multiply them. `derivative(x)`, if given,
    returns the weighted Jacobian's columns as rows. `loss` is a RobustLoss or None.
    """

    def __init__(self, function, first, Py_ssize_t n, weights, derivative, loss, double precision):
        self.function, self.derivative, self.loss = function, derivative, loss
        self.m, self.n = first.shape[first.ndim - 1], n
        self.arrays, self.weights = weights, address(weights)
        self.weight_step = self.m if weights is not None and weights.ndim == 2 else 0
        single = first.itemsize == 4 and first.dtype.kind == "f"
        self.precision = max(precision, FLT_EPSILON if single else DBL_EPSILON)

    cdef int evaluate(self, Fit** fits, Py_ssize_t count) except -1 nogil:
        """Serve the request of each fit."""
        cdef const double* data = NULL
        cdef Py_ssize_t k
        if not count:
            return 0
        with gil:
            returned = self.call(fits, count)
            if type(returned) is ndarray:
                data = plain_doubles(returned, count * self.m)
            if not data:
                returned = self.as_rows(returned, count)
                data = address(returned)
            for k in range(count):
                self.deliver(fits[k], data + k * self.m)
        return 0

    cdef object call(self, Fit** fits, Py_ssize_t count):
        return self.function(new_vector(self.n, fits[0].request.point))

    cdef object as_rows(self, object returned, Py_ssize_t count):
        array = real_array(returned, "The function")
        if array.size != self.m:
            raise ValueError(f"The function returned {self.m} values, and then {array.size}.")
        return array

    cdef void deliver(self, Fit* fit, const double* values) noexcept nogil:
        cdef const double* weights = self.weights + fit.index * self.weight_step
        cdef const double* base = fit.request.base
        cdef double* out = fit.request.out
        cdef double factor = fit.request.factor
        cdef Py_ssize_t i
        fit.evaluations += 1
        if self.weights:
            # Apart from the subtraction, or a fused multiply-add would make equal values differ.
            for i in range(self.m):
                out[i] = values[i] * weights[i]
            values = out
        if base:
            for i in range(self.m):
                out[i] = (values[i] - base[i]) * factor
        elif values != out:
            copy(self.m, values, out)

    cdef Py_ssize_t count_points(self, const Fit* fit) noexcept:
        cdef Py_ssize_t i, count = self.m
        for i in range(self.m if self.weights else 0):
            count -= self.weights[fit.index * self.weight_step + i] == 0
        return count

    cdef int differentiate(self, Fit* fit) except -1:
        columns = self.derivative(new_vector(self.n, fit.x))
        return read_vector(columns, self.n * self.m, fit.jacobian, "The Jacobian")

    cdef double robust_misfit(self, const double* residuals) except? -1:
        return self.loss.misfit(new_vector(self.m, residuals))

    cdef int reweight(self, Fit* fit) except -1:
        """Scale the Jacobian and the residuals so that their sum of squares models the loss."""
        cdef double* residuals = fit.jacobian + self.n * self.m
        row_scales, scaled = self.loss.linearise(new_vector(self.m, residuals))
        cdef const double* scales = address(row_scales)
        cdef Py_ssize_t i, j
        for j in range(self.n):
            for i in range(self.m):
                fit.jacobian[j * self.m + i] *= scales[i]
        copy(self.m, address(scaled), residuals)
        return 0


cdef class Curve(Model):
    """`function(xdata, *x)`, with NumPy scalars as parameters so that overflow does not raise."""

    cdef object xdata, scalars
    cdef double* scalar_data

    def __init__(self, xdata, *arguments):
        Model.__init__(self, *arguments)
        self.xdata, self.scalars = xdata, np.empty(self.n)
        self.scalar_data = address(self.scalars)

    cdef object call(self, Fit** fits, Py_ssize_t count):
        cdef Py_ssize_t j
        copy(self.n, fits[0].request.point, self.scalar_data)
        arguments = [self.xdata]
        for j in range(self.n):
            arguments.append(self.scalars[j])
        return self.function(*arguments)


cdef class ManyCurves(Model):
    """`function(parameters)`, where parameters has shape (n, fits, 1), returns a row a fit."""

    cdef object call(self, Fit** fits, Py_ssize_t count):
        parameters = np.empty((self.n, count, 1))
        cdef double* data = address(parameters)
        cdef Py_ssize_t j, k
        for k in range(count):
            for j in range(self.n):
                data[j * count + k] = fits[k].request.point[j]
        return self.function(parameters)

    cdef object as_rows(self, object returned, Py_ssize_t count):
        return real_array(returned, "The model")
