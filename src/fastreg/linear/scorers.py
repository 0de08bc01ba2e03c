"""Calling a user's scikit-learn scorer."""

import warnings
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from fastreg._core.arrays import Floats, Indices
from fastreg.linear.folds import route_metadata


def scorer_arguments(
    estimator: Any, weights: Floats | None, params: dict[str, Any]
) -> dict[str, Any]:
    """The keywords for ``estimator.scoring``, from the weights and extra arguments of ``fit``."""
    weighted = {} if weights is None else {"sample_weight": weights}
    routing = get_config()["enable_metadata_routing"]
    if routing or params:
        metadata = params | weighted if routing else params
        return dict(route_metadata(estimator, metadata, "scorer", "score"))
    scoring = estimator.scoring
    if weighted and scoring is not None and not _takes_weights(get_scorer(scoring)):
        message = "The scorer does not support sample_weight, so the scores are unweighted."
        warnings.warn(message, UserWarning, stacklevel=3)
        return {}
    return weighted


class Identity(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


def _takes_weights(scorer: Any) -> bool:
    if not hasattr(scorer, "get_metadata_routing"):
        return "sample_weight" in signature(scorer).parameters
    # Made by make_scorer. Its metric decides, and no public attribute shows that in every release.
    values = np.array([1.0, 2.0, 3.0])
    try:
        scorer(Identity(), values, values, sample_weight=values)
    except Exception as error:
        return not (isinstance(error, TypeError) and "sample_weight" in str(error))
    return True


def for_rows(metadata: Any, rows: Indices, n_samples: int) -> Any:
    per_row = np.ndim(metadata) > 0 and len(metadata) == n_samples
    return _safe_indexing(metadata, rows) if per_row else metadata
