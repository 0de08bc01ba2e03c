import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, ShuffleSplit

from fastreg import Ridge, RidgeCV
from fastreg.linear.squares import k_fold, leave_one_out
from tests.helpers import LAYOUTS, grid
from tests.linear.test_least_squares import assert_fits, sample
from tests.linear.test_ridge import HILBERT
from tests.reference import least_squares as reference

ALPHAS = [30, 1e-3, 1, 1e3]


@pytest.mark.parametrize("layout", ["C", "F", "csr"])
@pytest.mark.parametrize("shape", [(2, 1), (30, 4), (7, 6), (8, 6), (10, 25)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_leave_one_out_equals_refitting(layout, shape, fit_intercept, weighted):
    X, y = sample(*shape)
    weights = np.arange(1.0, len(y) + 1) % 4 if weighted else np.ones(len(y))
    predictions = np.array(
        [reference.leave_one_out(X, y, a, weights, fit_intercept=fit_intercept) for a in ALPHAS]
    )
    squares = weights * (predictions - y) ** 2

    def fit(**options):
        model = RidgeCV(ALPHAS, fit_intercept=fit_intercept, **options)
        return model.fit(LAYOUTS[layout](X), y, weights if weighted else None)

    assert_allclose(fit(store_cv_results=True).cv_results_, squares.T, rtol=1e-8)
    scored = fit(store_cv_results=True, scoring="neg_mean_absolute_error")
    assert_allclose(scored.cv_results_, predictions.T, atol=1e-9)
    assert_allclose(-scored.best_score_, min(np.abs(predictions - y) @ weights) / weights.sum())
    model = fit()
    assert_allclose(-model.best_score_, squares.sum(axis=1).min() / np.count_nonzero(weights))
    assert_fits(model, *reference.ridge(X, y, model.alpha_, weights, fit_intercept))


@pytest.mark.parametrize("shape", [(30, 4), (8, 20)])
@pytest.mark.parametrize("k", [3, 40])
@pytest.mark.parametrize("scoring", [None, "r2"])
def test_an_alpha_for_each_target(shape, k, scoring, monkeypatch):
    monkeypatch.setattr(leave_one_out, "_TABLE_ELEMENTS", 200)
    X, Y = sample(*shape, targets=(k,))
    Y[:, 0] = np.cos(np.arange(len(Y)) ** 2)
    model = RidgeCV(ALPHAS, alpha_per_target=True, scoring=scoring).fit(X, Y)
    for t in range(3):
        alone = RidgeCV(ALPHAS, scoring=scoring).fit(X, Y[:, t])
        assert model.alpha_[t] == alone.alpha_
        assert_allclose([model.best_score_[t], *model.coef_[t]], [alone.best_score_, *alone.coef_])


def test_many_rows_follow_the_leverage_formula(simd_level, threads):
    X, y = sample(30_000, 8)
    *_, A, b = reference.centred(X, y)
    smoother = A @ np.linalg.inv(A.T @ A + 50 * np.eye(8))
    errors = (b - smoother @ (A.T @ b)) / (1 - 1 / len(y) - (smoother * A).sum(axis=1))
    assert_allclose(RidgeCV([50]).fit(X, y).best_score_, -np.mean(errors**2), rtol=1e-12)


def test_hilbert_matrix():
    model = RidgeCV(fit_intercept=False).fit(HILBERT, np.ones(10))
    assert model.alpha_ == 0.1
    expected = [-0.43816548, 1.19229228, 1.54118834, 1.60855632, 1.58565451]
    assert_allclose(model.coef_, expected, atol=5e-9)


@pytest.mark.parametrize("cv", [None, 4])
def test_a_column_in_large_units(cv):
    Z = grid(40, 7, 11, 13)
    model = RidgeCV([1.0], cv=cv).fit(Z * [1, 1e8, 1], Z @ [3, 1, -2])
    assert_allclose(model.coef_, [2.9813264794, 9.9970144743e-9, -1.9969197240], rtol=1e-10)


def large_units():
    Z = grid(40, 7, 11, 13)
    return Z * [1, 1e8, 1], Z @ [3, 1, -2] + np.random.default_rng(0).normal(0, 5, 40)


def wide_large_units():
    X, y = sample(6, 8)
    return X * [1, 1e8, 1, 1, 1e-4, 1, 1, 1], y


def category_of_one():
    X, y = sample(12, 2)
    return np.c_[X, 1e3 * np.eye(12)[3]], y


def remote_row():
    X, y = sample(12, 2)
    X[5, 0] = 1e7
    return X, y


@pytest.mark.parametrize("data", [large_units, wide_large_units, category_of_one, remote_row])
def test_leave_one_out_is_exact_on_hard_data(data):
    (X, y), alphas = data(), [1e-10, 1e-2, 3, 100]
    errors = [reference.leave_one_out(X, y, a, fit=reference.exact_ridge) - y for a in alphas]
    model = RidgeCV(alphas, store_cv_results=True).fit(X, y)
    assert_allclose(model.cv_results_.T, np.square(errors), rtol=1e-6)
    assert model.alpha_ == alphas[np.square(errors).sum(axis=1).argmin()]


def grid_search(cv, scoring, X, y, **params):
    return GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=cv, scoring=scoring).fit(X, y, **params)


def assert_agrees(model, search):
    assert model.alpha_ == search.best_params_["alpha"]
    assert_allclose(model.best_score_, search.best_score_, rtol=1e-8)
    assert_fits(model, search.best_estimator_.coef_, search.best_estimator_.intercept_, 1e-8)


@pytest.fixture(params=[False, True], ids=["eigenvectors", "a factor for each alpha"])
def fold_method(request, monkeypatch):
    monkeypatch.setattr(k_fold, "_factors_pay", lambda *_: request.param)


BOOTSTRAP = [([0, 0, 1, 2, 2, 2, 5, 7, 9], [3, 4, 6]), ([3, 3, 4, 6, 8, 9], [0, 1, 1, 2])]


@pytest.mark.parametrize("shape", [(40, 5), (14, 12), (15, 40)])
@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, test_size=0.4, random_state=0), BOOTSTRAP])
@pytest.mark.parametrize(
    ("layout", "scoring", "targets"),
    [
        ("C", None, ()),
        ("csc", None, (2,)),
        ("F", None, (45,)),
        ("C", "neg_mean_squared_error", (2,)),
    ],
)
def test_splitters_agree_with_a_grid_search(shape, cv, layout, scoring, targets, fold_method):
    X, y = sample(*shape, targets=targets)
    weights = np.linspace(0.5, 2, len(y))
    model = RidgeCV(ALPHAS, cv=cv, scoring=scoring).fit(LAYOUTS[layout](X), y, weights)
    assert_agrees(model, grid_search(cv, scoring, X, y, sample_weight=weights))


@pytest.mark.parametrize("data", [large_units, wide_large_units])
def test_folds_of_badly_scaled_data(data, fold_method):
    assert_agrees(RidgeCV(ALPHAS, cv=2).fit(*data()), grid_search(2, None, *data()))


@pytest.mark.parametrize("shape", [(600, 130), (260, 300)])
def test_few_alphas_on_many_columns_far_from_zero(shape):
    X, y = sample(*shape)
    near, far = (RidgeCV(cv=3).fit(X + offset, y + offset) for offset in (0, 1e6))
    search = GridSearchCV(Ridge(), {"alpha": near.alphas}, cv=3).fit(X, y)
    assert_agrees(near, search)
    assert_allclose([far.alpha_, far.best_score_], [near.alpha_, near.best_score_], rtol=1e-6)


def test_large_sparse_folds_are_solved_separately(monkeypatch):
    monkeypatch.setattr(k_fold, "_LARGEST_DECOMPOSED", 0)
    X, y = sample(30, 5)
    assert_agrees(RidgeCV(ALPHAS, cv=3).fit(LAYOUTS["csr"](X), y), grid_search(3, None, X, y))


def test_a_fold_without_weight_is_skipped():
    X, y = sample(25, 3)
    model = RidgeCV(ALPHAS, cv=5).fit(X, y, np.arange(25) >= 5)
    assert_agrees(model, grid_search(4, None, X[5:], y[5:]))


def test_folds_of_one_row_are_scored_together():
    X, y = sample(12, 3)
    model = RidgeCV(ALPHAS, cv=LeaveOneOut()).fit(X, y)
    direct = RidgeCV(ALPHAS, scoring="r2").fit(X, y)
    assert_allclose([model.alpha_, model.best_score_], [direct.alpha_, direct.best_score_])


def test_a_scorer_gets_a_fitted_model_and_the_frame():
    X, y = sample(30, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])

    def scorer(model, rows, targets):
        return -np.abs((model.predict(rows) - targets) * rows["b"]).mean() - abs(model.coef_[0])

    model = RidgeCV(ALPHAS, cv=KFold(3), scoring=scorer).fit(frame, y)
    assert_agrees(model, grid_search(3, scorer, frame, y))
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        model.fit(frame, y, np.ones(30))


def test_metadata_reaches_the_splitter_and_the_scorer():
    X, y = sample(30, 3)
    metadata = {"groups": np.arange(30) % 4, "importance": np.arange(30.0)}
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        RidgeCV(cv=GroupKFold(3)).fit(X, y, **metadata)
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(mean_absolute_error, greater_is_better=False)
        scorer.set_score_request(sample_weight="importance")
        model = RidgeCV(ALPHAS, cv=GroupKFold(3), scoring=scorer).fit(X, y, **metadata)
        assert_agrees(model, grid_search(GroupKFold(3), scorer, X, y, **metadata))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alphas": [1, 0]}, "must be > 0"),
        ({"alphas": []}, "'alphas' parameter"),
        ({"scoring": "best"}, "'scoring' parameter"),
        ({"cv": 3, "store_cv_results": True}, "incompatible"),
        ({"scoring": lambda *_: np.nan}, "NaN for every alpha"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        RidgeCV(**parameters).fit(*sample(9, 2))
