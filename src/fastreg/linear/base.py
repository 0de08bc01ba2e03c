"""What all estimators with ``coef_`` and ``intercept_`` share."""

from typing import Any

from sklearn.utils import Tags

from fastreg._core.estimator import Regressor
from fastreg._core.inputs import check_predict_input
from fastreg._core.lazy import lazy_on_dask
from fastreg.linear.prediction import predict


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
        return predict(check_predict_input(self, X, sparse=True), self.coef_, self.intercept_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
