"""Checks of the arrays given to estimators.

scikit-learn's validation costs more than a small fit, so plain arrays and frames pass on a few
cheap tests and everything else goes to it. Neither way searches X for NaN or infinity, which would
cost a pass over it: a solver that meets a non-finite sum calls `reject_non_finite`.
"""

import sys
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fastreg._core.arrays import Features, Floats, refuse_unconvertible

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_COMPRESSED = ("csr", "csc")


def _is_plain(array: Any, ndim: int) -> bool:
    return (
        type(array) is np.ndarray and array.ndim == ndim and array.size > 0
        and array.dtype in _FLOATS
    )  # fmt: skip


def _is_plain_sparse(X: Any) -> bool:
    return (
        issparse(X) and X.format in _COMPRESSED and X.ndim == 2 and 0 not in X.shape
        and X.dtype in _FLOATS
    )  # fmt: skip


def _is_pandas(data: Any, kind: str) -> bool:
    return type(data) is getattr(sys.modules.get("pandas"), kind, None)


def _holds_plain_numbers(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub" and dtype.itemsize <= 8


def _read_frame(estimator: Any, X: Any, reset: bool) -> Features | None:
    """The values of a pandas frame of plain numbers with the right distinct names, else None."""
    if not _is_pandas(X, "DataFrame"):
        return None
    names, dtypes = X.columns.tolist(), set(X.dtypes.tolist())
    if not (
        X.size
        and all(map(_holds_plain_numbers, dtypes))
        and all(type(name) is str for name in names)
        and len(set(names)) == len(names)
        and (reset or names == list(getattr(estimator, "feature_names_in_", ())))
    ):
        return None
    if reset and estimator is not None:
        estimator.n_features_in_, estimator.feature_names_in_ = len(names), np.array(names, object)
    common = np.result_type(*dtypes)
    return X.to_numpy(common if common in _FLOATS else np.float64)


def _check_features(estimator: Any, X: Any, sparse: bool, reset: bool) -> Features:
    refuse_unconvertible(X=X)
    if (values := _read_frame(estimator, X, reset)) is not None:
        return values
    options = {
        "accept_sparse": _COMPRESSED if sparse else False,
        "dtype": _FLOATS,
        "ensure_all_finite": False,
    }
    if estimator is None:
        return check_array(X, input_name="X", **options)
    return validate_data(estimator, X, reset=reset, **options)


def _check_targets(estimator: Any, y: Any, multi_output: bool) -> Floats:
    if type(y) is not np.ndarray and _is_pandas(y, "Series") and _holds_plain_numbers(y.dtype):
        y = y.to_numpy(np.float64)
    if not (_is_plain(y, 1) or (multi_output and _is_plain(y, 2))):
        if y is None:
            name = "This function" if estimator is None else type(estimator).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        refuse_unconvertible(y=y)
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=estimator)
        if not multi_output:
            y = column_or_1d(y, warn=True)
    return y if _is_packed(y) else np.array(y, np.float64, order="C")


def _is_packed(array: Any) -> bool:
    flags = array.flags
    return array.dtype == _FLOATS[0] and flags.c_contiguous and flags.aligned


def check_weights(sample_weight: Any, n_samples: int, *, all_zero: bool = False) -> Floats | None:
    """Return the weights as contiguous, finite, non-negative float64."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, float(sample_weight))
    weights = sample_weight
    if not (_is_plain(weights, 1) and _is_packed(weights)):
        refuse_unconvertible(sample_weight=weights)
        weights = check_array(
            weights, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
        )
    if weights.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got {weights.ndim}D array.")
    if len(weights) != n_samples:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_samples,)}!")
    lowest, highest = weights.min(), weights.max()
    if not np.isfinite(highest):
        assert_all_finite(weights, input_name="sample_weight")
    if lowest < 0:
        raise ValueError("Negative values in data passed to `sample_weight`.")
    if highest == 0 and not all_zero:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def check_fit_inputs(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    sparse: bool = False,
    multi_output: bool = False,
    reset: bool = True,
) -> tuple[Features, Floats, Floats | None]:
    """Check the arguments of ``fit``, or of a function if `estimator` is None.

    X comes back as float32 or float64 with any strides, y as C-ordered float64. Both may be the
    caller's own read-only memory, and may still hold NaN or infinity. With `reset`, the number
    and names of the features are recorded on the estimator; without, they are compared.
    """
    if not reset:
        X = check_predict_input(estimator, X, sparse=sparse)
    elif not (_is_plain(X, 2) or (sparse and _is_plain_sparse(X))):
        X = _check_features(estimator, X, sparse, reset=True)
    elif estimator is not None:
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    y = _check_targets(estimator, y, multi_output)
    if X.shape[0] != len(y):
        check_consistent_length(X, y)
    return X, y, check_weights(sample_weight, len(y))


def check_block(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True
) -> tuple[Features, Floats, Floats | None]:
    """`check_fit_inputs` for one batch of many. Rows of weight zero, maybe all, are dropped."""
    X, y, _ = check_fit_inputs(estimator, X, y, sparse=True, multi_output=True, reset=reset)
    weights = check_weights(sample_weight, len(y), all_zero=True)
    if weights is None or weights.all():
        return X, y, weights
    require_finite(X=X, y=y)
    return X[weights > 0], y[weights > 0], weights[weights > 0]


def check_predict_input(estimator: Any, X: Any, *, sparse: bool = False) -> Features:
    """Check that the estimator is fitted and that X has its features. X may hold NaN."""
    if not estimator.__sklearn_is_fitted__():
        check_is_fitted(estimator)
    if (
        (_is_plain(X, 2) or (sparse and _is_plain_sparse(X)))
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X
    return _check_features(estimator, X, sparse, reset=False)


def require_finite(**arrays: Any) -> None:
    """Raise scikit-learn's error for the first of the named arrays with NaN or infinity."""
    for name, array in arrays.items():
        values = array.data if issparse(array) else array
        with np.errstate(all="ignore"):
            if not np.isfinite(values.sum()):
                assert_all_finite(array, input_name=name)


def reject_underflow(name: str) -> NoReturn:
    raise ValueError(
        f"The values in {name} are too small: their squares underflow float64. Rescale them to "
        "magnitudes above 1e-150."
    )


def reject_non_finite(**arrays: Any) -> NoReturn:
    """Name the cause of a non-finite sum over the arrays: their own values, or overflow."""
    require_finite(**arrays)
    raise ValueError(
        f"The values in {' or '.join(arrays)} are too large: sums of their products overflow "
        "float64. Rescale them to magnitudes below 1e150."
    )
