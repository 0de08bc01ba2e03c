"""A 16-bit copy of a dense X, which bounds correlations from a quarter of the memory.

Along a path most of the time goes to proving that features stay at zero. A rounded copy proves
it too, since the rounding error has a known bound. All folds share one sketch.
"""

from libc.float cimport FLT_EPSILON
from libc.math cimport fabs
from libc.stdlib cimport calloc, free

from fastreg._core.matrix cimport SHORT_BLOCK
from fastreg._core.vector cimport simd
from fastreg.linear.design.dense cimport DenseDesign
from fastreg.linear.lasso.penalty cimport pull

import numpy as np

from fastreg._core.threads import parallel_map, row_blocks

cdef enum:
    TOP_LEVEL = 32767
    TASK_ELEMENTS = 1 << 16
    MAX_UNDECIDED = 8


cdef class Sketch:
    """Of X - center, without weights.

    It serves any design with that center, and also one centred on its own weighted mean, whose
    weighted residuals sum to zero.
    """

    def __init__(self, DenseDesign design):
        cdef DenseDesign plain = design.variant(design.center, None)
        cdef Py_ssize_t n = design.n_samples, p = design.n_features
        self.levels = np.zeros((p, (n + SHORT_BLOCK - 1) // SHORT_BLOCK * SHORT_BLOCK), np.int16)
        self.unit = np.empty(p)

        def task(block):
            cdef const Py_ssize_t[::1] features = np.arange(*block, dtype=np.intp)
            cdef double[:, ::1] columns = np.empty((features.shape[0], n))
            cdef Py_ssize_t k, j
            with nogil:
                plain.pack_columns(&features[0], features.shape[0], &columns[0, 0], n)
                for k in range(features.shape[0]):
                    j = features[k]
                    self.unit[j] = max(simd.max_abs(n, &columns[k, 0]) / TOP_LEVEL, 1e-300)
                    simd.quantise(n, 1 / self.unit[j], &columns[k, 0], &self.levels[j, 0])

        parallel_map(task, row_blocks(p, max(TASK_ELEMENTS // n, 8)), design.n_jobs)
        self.n_samples = n

    cdef bint bound_pulls(
        self, const double* residual, const double* row_scale, const Py_ssize_t* features,
        Py_ssize_t count, const Penalty* penalty, double* bound,
    ) except -1 nogil:
        """Bound the pulls of `features`. Returns False if the sketch is too coarse to help."""
        cdef Py_ssize_t i, k, j, undecided = 0, length = self.levels.shape[1]
        cdef double value, error, l1, scale = 1e-300, size = 0
        cdef float* v = <float*>calloc(length, sizeof(float))
        if not v:
            raise MemoryError
        for i in range(self.n_samples):
            value = fabs(residual[i] * row_scale[i] if row_scale else residual[i])
            scale, size = max(scale, value), size + value
        for i in range(self.n_samples):
            v[i] = (residual[i] * row_scale[i] if row_scale else residual[i]) / scale
        # Each level is off by half a unit, and each float32 operation by half an epsilon.
        size *= 0.5 + TOP_LEVEL * FLT_EPSILON * (length // SHORT_BLOCK + SHORT_BLOCK) / 2
        for k in range(count):
            j = features[k]
            value = simd.short_dot(length, &self.levels[j, 0], v) * scale * self.unit[j]
            error, l1 = size * self.unit[j], penalty.l1 * penalty.l1_factor[j]
            value = pull(value, penalty.positive)
            bound[j] = value + error
            undecided += error > 0.02 * l1 and fabs(value - l1) < error
        free(v)
        return undecided <= MAX_UNDECIDED
