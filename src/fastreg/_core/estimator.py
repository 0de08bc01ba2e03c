"""The base class of every fastreg estimator."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator, RegressorMixin

from fastreg._core.arrays import is_dask, refuse_unconvertible
from fastreg._core.scores import chunked_r_squared

# Raise this when fitted state changes shape, and migrate older states in __setstate__.
PICKLE_FORMAT = 1


class Regressor(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor whose pickles carry a format version.

    Public subclasses set ``__module__ = "fastreg"`` and keep only arrays, numbers and built-in
    containers as fitted state, so that a pickle names nothing private and opens on any CPU.
    """

    # An attribute that only a successful fit sets.
    _fitted_attribute: ClassVar[str]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination R^2 of the predictions, averaged over the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows to predict. For Dask data the workers compute the score.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The true values.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights.
        """
        if is_dask(X):
            return chunked_r_squared(self.predict(X), y, sample_weight)
        refuse_unconvertible(y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_pickle_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if state.pop("_pickle_format") > PICKLE_FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved by a newer fastreg. Upgrade to load it."
            )
        super().__setstate__(state)
