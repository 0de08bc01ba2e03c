"""The ridge objective for the quasi-Newton methods, which evaluate it without the GIL."""

from fastreg._core.vector cimport simd
from fastreg.linear.design.base cimport Design
from fastreg.optimize.objective cimport Objective

import numpy as np


cdef class RidgeObjective(Objective):
    """(|Ad|^2 + alpha |d|^2) / 2 - descent . d, as a function of u, where d = scales * u.

    This is the change that a step d makes to the ridge objective. Unlike the objective itself
    it has no constant part, whose rounding would hide the last steps from a line search.
    """

    cdef Design design
    cdef double alpha
    cdef const double[::1] scales, descent
    cdef double[::1] step, image

    def __init__(self, Design design, double alpha, scales, descent):
        assert len(scales) == len(descent) == design.n_features
        self.design, self.alpha, self.scales, self.descent = design, alpha, scales, descent
        self.step, self.image = np.empty(design.n_features), np.empty(design.n_samples)

    cdef double evaluate(self, const double* u, double* gradient) except? -1 nogil:
        cdef Py_ssize_t j, n = self.design.n_samples, p = self.design.n_features
        cdef double* step = &self.step[0]
        cdef double* image = &self.image[0]
        for j in range(p):
            step[j] = self.scales[j] * u[j]
        self.design.matvec_into(step, image)
        self.design.rmatvec_into(image, gradient)
        for j in range(p):
            gradient[j] = self.scales[j] * (gradient[j] + self.alpha * step[j] - self.descent[j])
        return (
            (simd.dot(n, image, image) + self.alpha * simd.dot(p, step, step)) / 2
            - simd.dot(p, &self.descent[0], step)
        )
