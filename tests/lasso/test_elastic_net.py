import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import ElasticNet, Lasso
from tests.helpers import LAYOUTS, grid
from tests.lasso.problems import assert_optimal, largest_alpha, regression
from tests.reference.lasso import centred, coordinate_descent, duality_gap


@parametrize_with_checks([Lasso(0.01), ElasticNet(0.01)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(60, 12), (40, 90)])
@pytest.mark.parametrize("layout", ["C", "F", "csc"])
def test_matches_plain_coordinate_descent(shape, layout, simd_level, threads):
    X, y = regression(*shape, density=0.6)
    model = ElasticNet(0.2, l1_ratio=0.8).fit(LAYOUTS[layout](X), y)
    assert_allclose(model.coef_, coordinate_descent(*centred(X, y), 0.16, 0.04), atol=1e-11)


@given(
    n=st.integers(1, 120),
    p=st.integers(1, 200),
    layout=st.sampled_from(list(LAYOUTS)),
    strength=st.sampled_from([1.5, 0.3, 0.02, 1e-4]),
    l1_ratio=st.sampled_from([1.0, 1.0, 0.5, 0.0]),
    flags=st.tuples(*[st.booleans()] * 4),
    seed=st.integers(0, 99),
)
def test_every_variant_is_optimal(n, p, layout, strength, l1_ratio, flags, seed):
    fit_intercept, positive, weighted, factored = flags
    rng = np.random.default_rng(seed)
    X, y = regression(n, p, density=0.5, seed=seed)
    weights = np.append(rng.integers(0, 4, n - 1), 1.0) if weighted else None
    model = ElasticNet(
        strength * (largest_alpha(X, y) or 1),
        l1_ratio=l1_ratio,
        fit_intercept=fit_intercept,
        positive=positive,
        penalty_factor=rng.choice([0, 0.5, 1, 3], p, p=[0.04, 0.32, 0.32, 0.32])
        if factored
        else None,
        tol=1e-13,
    )
    assert_optimal(model.fit(LAYOUTS[layout](X), y, weights), X, y, weights, 1e-10)


@pytest.mark.parametrize("shape", [(3000, 200), (300, 4000), (900, 900)])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_large_fits_are_certified(shape, layout, threads):
    X, y = regression(*shape, correlation=0.9)
    alpha = largest_alpha(X, y) / 300
    model = Lasso(alpha, tol=1e-10).fit(LAYOUTS[layout](X), y)
    assert duality_gap(*centred(X, y), model.coef_, alpha) < 1e-10


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_a_support_too_large_for_a_gram_matrix(tol):
    X = sparse.random_array((9000, 20_000), density=4e-4, format="csr", random_state=0)
    y = np.random.default_rng(0).normal(size=9000)
    alpha = largest_alpha(X, y) / 10
    model = Lasso(alpha, fit_intercept=False, tol=tol).fit(X, y)
    assert np.count_nonzero(model.coef_) > 4096
    gap = duality_gap(X, y, model.coef_, alpha * 9000)
    assert gap <= tol
    assert_allclose(model.dual_gap_, gap * np.mean(y * y), rtol=1e-2, atol=1e-13)


@pytest.mark.parametrize("shape", [(50, 6), (30, 100)])
def test_duplicate_and_constant_columns(shape):
    X, y = regression(*shape)
    repeated = np.hstack([X, -X, X, np.full((len(y), 1), 0.1)])
    model = Lasso(1e-3).fit(repeated, y)
    assert_optimal(model, repeated, y)
    assert model.coef_[-1] == 0
    assert_allclose(model.predict(repeated), Lasso(1e-3).fit(X, y).predict(X), atol=1e-9)


def test_saturated_support():
    X, y = regression(40, 3000)
    model = Lasso(largest_alpha(X, y) * 1e-6).fit(X, y)
    assert_optimal(model, X, y)
    assert np.count_nonzero(model.coef_) == 39


@pytest.mark.parametrize("strength", [1e-2, 1e-4, 1e-6])
def test_near_collinear_spectra(reference_data, strength):
    table = pd.read_csv(reference_data / "real/gasoline_nir.csv").to_numpy()
    X, y = table[:, 1:], table[:, 0]
    assert_optimal(Lasso(strength * largest_alpha(X, y)).fit(X, y), X, y)


def test_textbook_example(reference_data):
    table = np.loadtxt(reference_data / "textbook/ex0.txt")[:30]
    assert_allclose(Lasso(0.01).fit(table[:, :2], table[:, 2]).coef_, [0, 1.52826579], atol=5e-9)


def test_a_dominant_feature_does_not_hide_the_rest():
    X = np.random.default_rng(0).normal(size=(1000, 200))
    y = 1000 * X[:, 0] + X[:, 1:41].sum(axis=1)
    assert_array_equal(np.flatnonzero(Lasso(0.01).fit(X, y).coef_), np.arange(41))


def test_penalty_factors_are_used_as_given():
    X = grid(20, 7, 11, 13)
    model = Lasso(1, penalty_factor=[0, 1, 1]).fit(X, X @ [3, -2, 1])
    assert_allclose(model.coef_, [3.0295517822, -1.9252891815, 0.9418443508], atol=1e-10)


@pytest.mark.parametrize("p", [3, 100])
def test_constant_target(p):
    model = Lasso(positive=True).fit(regression(20, p)[0], np.full(20, 4.0))
    assert not model.coef_.any()
    assert model.intercept_ == 4


@pytest.mark.parametrize("p", [5, 100])
@pytest.mark.parametrize("layout", ["C", "csr"])
def test_standardize_is_scaling_the_columns(p, layout):
    X, y = regression(50, p)
    X, weights = X * np.logspace(-6, 6, p), np.arange(50) % 3
    X[weights > 0, 0] = 0.1  # constant among the rows that count
    scaler = StandardScaler().fit(X, sample_weight=weights)
    expected = ElasticNet(0.1).fit(scaler.transform(X), y, weights).coef_
    model = ElasticNet(0.1, standardize=True).fit(LAYOUTS[layout](X), y, weights)
    assert_allclose(model.coef_ * scaler.scale_, expected, atol=1e-9)


@pytest.mark.parametrize("p", [5, 100])
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1e-140, 1), (1e140, 1e-9), (1, 1e140), (1, 1e-140)]
)
def test_units_do_not_matter(p, x_unit, y_unit):
    X, y = regression(50, p)
    model = Lasso(0.05 * x_unit * y_unit).fit(X * x_unit, y * y_unit)
    assert_allclose(model.coef_ * x_unit / y_unit, Lasso(0.05).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("p", [5, 100])
@pytest.mark.parametrize("layout", ["C", "F", "csr"])
def test_offsets_do_not_matter(p, layout):
    X, y = regression(64, p)
    X = np.round(X * 64) / 64
    model = Lasso(0.05).fit(LAYOUTS[layout](X + 1.7e9), y)
    assert_allclose(model.coef_, Lasso(0.05).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("p", [5, 100])
def test_float32_is_summed_in_float64(p):
    X, y = regression(500, p)
    X = (X + 5000).astype(np.float32)
    model = Lasso(0.05).fit(X, y)
    assert model.coef_.dtype == np.float32
    assert_allclose(model.coef_, Lasso(0.05).fit(X.astype(float), y).coef_, rtol=2e-7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_frames_and_lists_of_integers(frame):
    X, y = grid(30, 7, 11).astype(int), np.arange(30)
    assert_allclose(Lasso().fit(frame(X), y).coef_, Lasso().fit(1.0 * X, 1.0 * y).coef_)


@pytest.mark.parametrize("p", [5, 100])
def test_targets_are_fitted_separately(p):
    X, y = regression(50, p)
    Y = np.column_stack([y, y[::-1]])
    model = Lasso(0.1).fit(X, Y)
    assert_allclose(model.predict(X).T, [Lasso(0.1).fit(X, t).predict(X) for t in Y.T])
    assert model.sparse_coef_.shape == (2, p)


def test_a_warm_start_saves_rounds():
    X, y = regression(100, 500)
    model = Lasso(0.01, warm_start=True).fit(X, y)
    assert model.n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1
    assert_optimal(model.set_params(alpha=0.3, positive=True).fit(X, y), X, y)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :7], y)


def test_running_out_of_rounds_warns_with_the_gap():
    X, y = regression(100, 500)
    with pytest.warns(ConvergenceWarning, match="Duality gap") as caught:
        model = Lasso(0.01, max_iter=1).fit(X, y)
    assert f"{model.dual_gap_:.3e}" in str(caught[0].message)
    assert_allclose(model.dual_gap_, duality_gap(*centred(X, y), model.coef_, 0.01) * y.var())


def test_pickle_names_only_public_classes():
    X, y = regression(30, 4)
    stored = pickle.dumps(Lasso(0.1).fit(X, y))
    assert b"fastreg." not in stored
    assert_optimal(pickle.loads(stored), X, y)


@pytest.mark.parametrize("p", [3, 100])
@pytest.mark.parametrize("layout", ["C", "csr"])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "inf"), (1e200, "large")])
def test_non_finite_input(p, layout, value, cause):
    X, y = regression(20, p)
    with pytest.raises(ValueError, match=cause):
        Lasso().fit(LAYOUTS[layout](X), np.append(y[1:], value))
    X[7, 1] = value
    with pytest.raises(ValueError, match=cause):
        Lasso().fit(LAYOUTS[layout](X), y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", -1),
        ("alpha", np.nan),
        ("alpha", "big"),
        ("l1_ratio", 2),
        ("tol", -1),
        ("max_iter", 0),
        ("selection", "best"),
        ("positive", "yes"),
        ("precompute", "yes"),
        ("penalty_factor", [1, 1]),
        ("penalty_factor", [1, -1, 1]),
        ("penalty_factor", [1, np.nan, 1]),
    ],
)
def test_invalid_parameters(name, value):
    model = ElasticNet(**{name: value})
    with pytest.raises(ValueError, match=f"The '{name}' parameter of ElasticNet"):
        model.fit(*regression(10, 3))
    with pytest.raises(NotFittedError):
        model.predict(np.ones((1, 3)))


def test_weights_too_small_to_multiply():
    with pytest.raises(ValueError, match="sample_weight are too small"):
        Lasso().fit(*regression(10, 3), np.full(10, 1e-320))
