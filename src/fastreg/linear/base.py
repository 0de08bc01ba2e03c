"""What all estimators with ``coef_`` and ``intercept_`` share."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from fastreg._core.chunks import lazy_on_dask
from fastreg._core.estimator import Regressor
from fastreg._core.inputs import check_predict_input, require_finite
from fastreg.linear.prediction import predict_dense

_SCALARS = (float, np.floating)


class LinearModel(Regressor):
    """A regressor that predicts ``X @ coef_.T + intercept_``."""

    _fitted_attribute = "coef_"
    coef_: Any
    intercept_: Any

    @lazy_on_dask
    def predict(self, X: Any) -> Any:
        """Predict with the linear model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Summed in float64, and returned as float32 if both X and ``coef_`` are.
        """
        X = check_predict_input(self, X, sparse=True)
        coef = np.ascontiguousarray(self.coef_, np.float64)
        if coef.ndim == 1 and isinstance(X, np.ndarray) and isinstance(self.intercept_, _SCALARS):
            predictions = predict_dense(X, coef, self.intercept_)
        else:
            with np.errstate(invalid="ignore"):
                predictions = X @ coef.T
                # Even a zero coefficient passes on NaN and infinity.
                if not np.isfinite(predictions[:, 0] if coef.ndim == 2 else predictions).all():
                    require_finite(X=X)
            predictions += self.intercept_
        if X.dtype.itemsize == 4 and np.asarray(self.coef_).dtype == np.float32:
            return predictions.astype(np.float32)
        return predictions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
