"""X coef' + intercept, with no Python between the steps."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from fastreg._core.buffers cimport first_item, values
from fastreg._core.matrix cimport view_matrix
from fastreg.linear.design.product cimport Product, find_product
from fastreg.linear.design.sparse cimport indexed_dot, position

from numpy import (
    asarray, ascontiguousarray, empty, errstate, float32, floating, isfinite, ndarray, require,
    shape, zeros,
)

from fastreg._core.inputs import require_finite
from fastreg._core.threads import parallel_map, row_blocks

cdef object SINGLE = empty(0, float32).dtype, DOUBLE = empty(0).dtype
cdef tuple SCALARS = (float, floating)
cdef Py_ssize_t TASK_VALUES = 1 << 17


def predict(X, coef, intercept):
    """Summed in float64, and float32 if both X and `coef` are. Refuses an X that is not finite."""
    coef = asarray(coef)
    dtype = SINGLE if coef.dtype == SINGLE and X.dtype == SINGLE else DOUBLE
    coef = ascontiguousarray(coef, DOUBLE)
    n, p = X.shape
    if coef.ndim > 2 or coef.shape[coef.ndim - 1] != p:
        raise ValueError(f"X has {p} features, but coef_ has shape {coef.shape}.")
    if isinstance(X, ndarray):
        result = empty(n if coef.ndim == 1 else (n, len(coef)), dtype)
        finite = predict_dense(X if X.flags.aligned else X.copy(), coef, intercept, result)
    else:
        result = multiply_by_rows(X, coef) if coef.ndim == 1 and X.format == "csr" else X @ coef.T
        with errstate(all="ignore"):
            finite = isfinite(result.sum())
            result += intercept
        result = result.astype(dtype, copy=False)
    if not finite:  # even a zero coefficient passes on NaN and infinity
        require_finite(X=X)
    return result


cdef bint predict_dense(X, coef, intercept, result) except -1:
    cdef Py_ssize_t targets = 1 if coef.ndim == 1 else len(coef), size = result.itemsize
    cdef double scalar = 0
    cdef Product product = Product(
        view_matrix(X), values(coef), &scalar, targets, first_item(result, size), size == 4
    )
    if targets == 1 and isinstance(intercept, SCALARS):
        scalar = intercept
        return find_product(&product, None)
    if shape(intercept) in ((), (targets,)):
        intercepts = zeros(targets)
        intercepts += intercept
        product.intercept = values(intercepts)
        return find_product(&product, None)
    product.intercept = NULL
    cdef bint finite = find_product(&product, None)
    result += intercept
    return finite


cdef void dot_rows(
    const cython.floating* stored, const position* positions, const position* starts,
    Py_ssize_t start, Py_ssize_t stop, const double* w, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        out[i] = indexed_dot(stored, positions, starts[i], starts[i + 1], w)


cdef object multiply_by_rows(X, coef):
    """X coef for a CSR matrix as it stands, in threads, which SciPy would not use."""
    data, indices = require(X.data, None, "CA"), require(X.indices, None, "CA")
    indptr, result = require(X.indptr, indices.dtype, "CA"), empty(X.shape[0])
    cdef bint single = data.itemsize == 4, narrow = indices.itemsize == 4
    cdef const void* stored = first_item(data, 4 if single else 8)
    cdef const void* at = first_item(indices, 4 if narrow else 8)
    cdef const void* starts = first_item(indptr, 4 if narrow else 8)
    cdef const double* w = values(coef)
    cdef double* out = values(result)

    def task(block):
        cdef Py_ssize_t start = block[0], stop = block[1]
        with nogil:
            if single and narrow:
                dot_rows(<float*>stored, <int32_t*>at, <int32_t*>starts, start, stop, w, out)
            elif single:
                dot_rows(<float*>stored, <int64_t*>at, <int64_t*>starts, start, stop, w, out)
            elif narrow:
                dot_rows(<double*>stored, <int32_t*>at, <int32_t*>starts, start, stop, w, out)
            else:
                dot_rows(<double*>stored, <int64_t*>at, <int64_t*>starts, start, stop, w, out)

    parallel_map(task, row_blocks(len(result), len(result) // (len(data) // TASK_VALUES or 1)))
    return result
