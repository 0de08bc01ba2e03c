"""X coef + intercept for one target, with no Python between the steps."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport isfinite

from fastreg._core.buffers cimport values
from fastreg._core.matrix cimport Matrix
from fastreg._core.vector cimport simd
from fastreg.linear.design cimport DenseDesign

from numpy import empty

from fastreg._core.inputs import require_finite

cdef enum:
    SMALL = 1 << 14  # values of X, up to which making a design would be much of the work


cdef bint multiply_small(X, const double* coef, double* out) except -1:
    """Set out = X coef if X is small and has contiguous rows or columns, and say if it is."""
    cdef Py_buffer view
    PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
    cdef Py_ssize_t size = view.itemsize, down = view.strides[0], across = view.strides[1]
    cdef Matrix matrix = Matrix(
        view.buf, size == 4, view.shape[0], view.shape[1], down // size, across // size, NULL
    )
    PyBuffer_Release(&view)
    cdef bint aligned = (<size_t>matrix.data | down | across) % size == 0
    if not (aligned and size in (down, across) and matrix.rows * matrix.cols <= SMALL):
        return False
    simd.matvec(&matrix, coef, out)
    return True


def predict_dense(X, coef, double intercept):
    """The predictions in float64. Raises ValueError if X is not finite."""
    cdef Py_ssize_t i, n, p
    n, p = X.shape
    if len(coef) != p:
        raise ValueError(f"X has {p} features, but coef_ has {len(coef)} values.")
    result = empty(n)
    cdef double* out = values(result)
    cdef const double* w = values(coef)
    cdef DenseDesign design
    if not multiply_small(X, w, out):
        design = DenseDesign(X, None, None, None)
        with nogil:
            design.matvec_into(w, out)
    for i in range(n):
        out[i] += intercept
    # Even a zero coefficient passes on NaN and infinity.
    if not isfinite(simd.max_abs(n, out)):
        require_finite(X=X)
    return result
