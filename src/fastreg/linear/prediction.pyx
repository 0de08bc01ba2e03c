"""X coef + intercept for one target, with no Python between the steps."""

from libc.math cimport isfinite

from fastreg._core.vector cimport simd
from fastreg.linear.design cimport DenseDesign

from numpy import empty

from fastreg._core.inputs import require_finite


def predict_dense(X, const double[::1] coef, double intercept):
    """The predictions in float64. Raises ValueError if X is not finite."""
    cdef DenseDesign design = DenseDesign(X, None, None, None)
    cdef Py_ssize_t i, n = design.n_samples
    if coef.shape[0] != design.n_features:
        raise ValueError(
            f"X has {design.n_features} features, but coef_ has {coef.shape[0]} values."
        )
    result = empty(n)
    cdef double[::1] out = result
    cdef double largest
    with nogil:
        design.matvec_into(&coef[0], &out[0])
        for i in range(n):
            out[i] += intercept
        largest = simd.max_abs(n, &out[0])
    # Even a zero coefficient passes on NaN and infinity.
    if not isfinite(largest):
        require_finite(X=X)
    return result
