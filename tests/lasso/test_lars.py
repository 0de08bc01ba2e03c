import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import Lasso, LassoLars, LassoLarsCV, lars_path
from tests.helpers import LAYOUTS, grid
from tests.lasso.problems import assert_optimal, largest_alpha, regression
from tests.reference.lasso import centred, least_angle, optimality_error


@parametrize_with_checks([LassoLars(0.01), LassoLarsCV(cv=3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(40, 12), (120, 90)])
def test_least_angle_matches_the_reference(shape, simd_level):
    X, y = regression(*shape, correlation=0.9)
    alphas, active, coefs = lars_path(X, y)
    knots, expected = least_angle(*centred(X, y, fit_intercept=False))
    assert_allclose(alphas, knots, atol=1e-10)
    assert_allclose(coefs, expected, atol=1e-8)
    assert sorted(active) == list(range(shape[1]))


@pytest.mark.parametrize("shape", [(200, 40), (50, 700), (90, 90)])
@pytest.mark.parametrize("layout", ["C", "F", "csc"])
@pytest.mark.parametrize("positive", [False, True])
def test_the_lasso_path_is_optimal_at_and_between_knots(shape, layout, positive):
    X, y = regression(*shape, density=0.8)
    alphas, _, coefs = lars_path(LAYOUTS[layout](X), y, method="lasso", positive=positive)
    assert alphas[-1] == 0
    assert (np.diff(alphas) < 0).all()
    A, b = centred(X, y, fit_intercept=False)
    midpoints = zip(
        (alphas[1:] + alphas[:-1]) / 2, (coefs[:, 1:] + coefs[:, :-1]).T / 2, strict=True
    )
    for alpha, w in [*zip(alphas, coefs.T, strict=True), *midpoints]:
        assert optimality_error(A, b, w, alpha, 0, positive) < 1e-10


@settings(max_examples=300)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(8, 12), (6, 40), (16, 10), (12, 80)]),
    st.sampled_from([0.1, 0.01, 0.0]),
    st.booleans(),
)
def test_tied_designs(seed, shape, alpha, positive):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 2, shape), rng.integers(0, 4, shape[0])
    assert_optimal(LassoLars(alpha, positive=positive).fit(X, y), X, y)


def test_features_that_enter_together():
    X = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert_allclose(LassoLars(0.5).fit(X, X @ [3, 3]).coef_, [2.5, 2.5], rtol=1e-14)


def test_tiny_units():
    X = grid(20, 7, 11, 13)
    model = LassoLars(1e-10).fit(X, 1e-9 * X @ [3, -2, 1])
    assert_allclose(model.coef_ * 1e9, [2.9768155543, -1.9928874686, 0.9967810628], atol=1e-10)


def test_columns_in_very_different_units():
    X, y = regression(60, 10)
    X *= np.logspace(-5, 5, 10)
    assert_optimal(LassoLars(1e-7).fit(X, y), X, y)


def test_runs_past_500_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 800))
    y = X @ rng.normal(size=800)
    model = LassoLars(0.01).fit(X, y)
    assert len(model.active_) > 750
    assert_optimal(model, X, y)


def test_near_collinear_spectra(reference_data):
    table = pd.read_csv(reference_data / "real/gasoline_nir.csv").to_numpy()
    X, y = table[:, 1:], table[:, 0]
    assert_optimal(LassoLars(1e-6 * largest_alpha(X, y)).fit(X, y), X, y)


def test_max_iter_stops_the_path_and_the_estimator_says_so():
    X, y = regression(40, 12)
    alphas, active, coef, steps = lars_path(X, y, max_iter=3, return_path=False, return_n_iter=True)
    assert (steps, alphas.shape, sorted(active)) == (3, (1,), np.flatnonzero(coef).tolist())
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LassoLars(1e-3, max_iter=3).fit(X, y)


@pytest.mark.parametrize("p", [8, 400])
def test_cross_validation_matches_separate_fits(p):
    X, y = regression(60, p)
    model = LassoLarsCV(cv=3).fit(X, y)
    for k in np.linspace(1, len(model.cv_alphas_) - 1, 8).astype(int):
        for fold, (train, test) in enumerate(KFold(3).split(X)):
            predictions = Lasso(model.cv_alphas_[k]).fit(X[train], y[train]).predict(X[test])
            assert_allclose(model.mse_path_[k, fold], np.mean((predictions - y[test]) ** 2))
    assert model.alpha_ == model.cv_alphas_[model.mse_path_.mean(axis=1).argmin()]
    assert_optimal(model, X, y)
