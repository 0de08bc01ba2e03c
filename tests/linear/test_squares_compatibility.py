"""The least squares, ridge and quantile estimators among scikit-learn's tools."""

import inspect
import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from sklearn import config_context, linear_model
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from fastreg import LinearRegression, PolynomialRegression, QuantileRegressor, Ridge, RidgeCV
from tests.linear.test_least_squares import sample

DROP_INS = [LinearRegression(), Ridge(), RidgeCV(), QuantileRegressor(alpha=0.01)]
VARIANTS = [LinearRegression(positive=True), Ridge(solver="lbfgs"), RidgeCV(cv=3)]


@parametrize_with_checks(DROP_INS + VARIANTS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", DROP_INS, ids=repr)
def test_same_parameters_and_shapes_as_scikit_learn(model):
    peer = getattr(linear_model, type(model).__name__)()
    assert list(inspect.signature(type(model)).parameters) == list(
        inspect.signature(type(peer)).parameters
    )
    X, Y = sample(20, 3, targets=(2,))
    targets = [Y[:, 0]] if isinstance(model, QuantileRegressor) else [Y[:, 0], Y[:, :1], Y]
    # Before 1.9, scikit-learn's RidgeCV did not keep float32.
    promotes = isinstance(model, RidgeCV) and Version(sklearn.__version__) < Version("1.9")
    for y in targets:
        for dtype in [np.float64] if promotes else [np.float32, np.float64]:
            ours, theirs = (clone(m).fit(X.astype(dtype), y.astype(dtype)) for m in (model, peer))
            for read in (lambda m: m.coef_, lambda m: m.intercept_, lambda m: m.predict(X)):
                assert (read(ours).shape, read(ours).dtype) == (
                    read(theirs).shape,
                    read(theirs).dtype,
                )


@pytest.mark.parametrize("model", DROP_INS, ids=repr)
def test_feature_names(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


@pytest.mark.parametrize("model", [*DROP_INS, PolynomialRegression(3)], ids=repr)
def test_frames_pipelines_routing_and_pickles(model):
    X, y = sample(30, 1)
    weights, model = np.linspace(1, 2, 30), clone(model)
    expected = clone(model).fit(X, y, weights).predict(X)
    for frame in (pd.DataFrame({"x": X[:, 0]}), pl.DataFrame({"x": X[:, 0]})):
        fitted = clone(model).fit(frame, y, weights)
        saved = pickle.dumps(fitted)
        assert_array_equal(pickle.loads(saved).predict(frame), expected)
        assert not any(
            str(value).startswith("fastreg.") for _, value, _ in pickletools.genops(saved)
        )
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        scaler = StandardScaler(with_std=False).set_fit_request(sample_weight=False)
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        options = {"standardscaler__with_mean": [False]}
        search = GridSearchCV(make_pipeline(scaler, model), options, scoring=scorer)
        assert_allclose(search.fit(X, y, sample_weight=weights).predict(X), expected)
