"""Blocks of rows of [X Y 1], which every pass over a tall problem reads."""

from fastreg._core.buffers cimport values
from fastreg._core.matrix cimport row_major, submatrix
from fastreg._core.vector cimport simd
from fastreg.linear.design.dense cimport DenseDesign

from numpy import zeros


cdef class Rows:
    """sqrt(weights) * [[X Y] - origin, 1], or [X Y 1] as it stands if `origin` is None."""

    def __init__(self, Design design, Y, origin):
        cdef Py_ssize_t n = design.n_samples, p = design.n_features, k = Y.shape[1]
        cdef bint weighted = origin is not None
        if origin is None:
            origin = zeros(p + k)
        assert len(Y) == n and len(origin) == p + k
        self.n_samples, self.n_features, self.width = n, p, p + k + 1
        self.owners = design, Y, origin
        self.row_scale = design.row_scale if weighted else NULL
        self.targets = row_major(values(Y), n, k, k)
        self.targets.center = values(origin) + p
        if k == 1:
            self.targets.col_step = 0  # one long line is quicker than many of length one
        self.dense = isinstance(design, DenseDesign)
        if self.dense:
            self.features = (<DenseDesign>design).matrix
            self.features.center = self.targets.center - p
            return
        self.design = design
        if weighted or design.row_scale or simd.max_abs(p, design.center_data) != 0:
            self.design = design.variant(origin[:p], design.weights if weighted else None)
        self.design.prepare_rows()

    cdef void pack(
        self, Py_ssize_t start, Py_ssize_t stop, double* out,
        Py_ssize_t row_step, Py_ssize_t col_step,
    ) noexcept nogil:
        """Write rows start:stop to `out`, which has the given steps."""
        cdef const double* scale = self.row_scale + start if self.row_scale else NULL
        cdef Py_ssize_t i, count = stop - start
        cdef Matrix block
        if self.dense:
            block = submatrix(&self.features, start, count, 0, self.n_features)
            simd.pack(&block, scale, out, row_step, col_step)
        else:
            self.design.pack_rows(start, stop, out, row_step, col_step)
        block = submatrix(&self.targets, start, count, 0, self.targets.cols)
        simd.pack(&block, scale, out + self.n_features * col_step, row_step, col_step)
        out += (self.width - 1) * col_step
        for i in range(count):
            out[i * row_step] = scale[i] if scale else 1
