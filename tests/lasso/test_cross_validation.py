import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import ElasticNet, ElasticNetCV, Lasso, LassoCV, LassoLarsCV
from tests.helpers import LAYOUTS, assert_interruptible, grid
from tests.lasso.problems import assert_optimal, largest_alpha, regression

SPLITTERS = {
    "k-fold": KFold(3),
    "shuffled": KFold(3, shuffle=True, random_state=0),
    "overlapping": ShuffleSplit(3, test_size=0.3, random_state=0),
    "time series": TimeSeriesSplit(2),
}


def brute_force_errors(model, alphas, splits, X, y, weights):
    def error(alpha, train, test):
        model.set_params(alpha=alpha).fit(X[train], y[train], weights[train])
        return np.average((model.predict(X[test]) - y[test]) ** 2, weights=weights[test])

    return np.array([[error(alpha, *split) for split in splits] for alpha in alphas])


@parametrize_with_checks([LassoCV(alphas=10, cv=3), ElasticNetCV(alphas=10, cv=3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize(("p", "layout"), [(8, "C"), (8, "csr"), (300, "C"), (100, "csc")])
@pytest.mark.parametrize(("fit_intercept", "standardize"), [(True, True), (False, False)])
def test_errors_match_separate_fits(splitter, p, layout, fit_intercept, standardize):
    X, y = regression(90, p, density=0.7)
    weights, cv = np.arange(90) % 4.0, SPLITTERS[splitter]
    options = {"fit_intercept": fit_intercept, "standardize": standardize, "l1_ratio": 0.9}
    model = ElasticNetCV(alphas=5, eps=0.02, cv=cv, **options).fit(LAYOUTS[layout](X), y, weights)
    single = ElasticNet(**options)
    expected = brute_force_errors(single, model.alphas_, list(cv.split(X)), X, y, weights)
    assert_allclose(model.mse_path_, expected, rtol=1e-8)
    assert model.alpha_ == model.alphas_[expected.mean(axis=1).argmin()]
    single.set_params(alpha=model.alpha_).fit(X, y, weights)
    assert_allclose(model.predict(X), single.predict(X), atol=1e-9)


def test_several_l1_ratios():
    X, y = regression(60, 20)
    model = ElasticNetCV(l1_ratio=[0.2, 1.0], alphas=7, cv=4).fit(X, y)
    assert model.mse_path_.shape == (2, 7, 4)
    assert_allclose(model.alphas_[:, 0], largest_alpha(X, y) / np.array([0.2, 1.0]))
    best = np.unravel_index(model.mse_path_.mean(axis=2).argmin(), (2, 7))
    assert (model.l1_ratio_, model.alpha_) == ([0.2, 1.0][best[0]], model.alphas_[best])
    assert_optimal(model, X, y)


def test_one_standard_error_rule():
    X, y = regression(80, 30)
    model = LassoCV(rule="1se").fit(X, y)
    means = model.mse_path_.mean(axis=1)
    limit = means.min() + model.mse_path_[means.argmin()].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alphas_[means <= limit].max() > model.alphas_[means.argmin()]
    assert_allclose(model.coef_, Lasso(model.alpha_).fit(X, y).coef_)


def test_a_fold_without_weight_is_left_out():
    X, weights = grid(25, 7, 11), np.arange(25) >= 5
    model = LassoCV(alphas=[0.1]).fit(X, X @ [3, -2], weights)
    assert_allclose(model.coef_, [2.9748815712, -1.9942473528], atol=1e-10)
    assert model.mse_path_.shape == (4,)
    with pytest.raises(ValueError, match="No fold"):
        LassoCV().fit(X, X[:, 0], ~weights)


@pytest.mark.parametrize("kind", [LassoCV, LassoLarsCV])
def test_groups_reach_the_splitter(kind):
    X, y = regression(40, 5)
    groups = np.arange(40) % 4
    expected = kind(cv=list(GroupKFold(2).split(X, y, groups))).fit(X, y)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        kind(cv=GroupKFold(2)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind(cv=GroupKFold(2)).fit(X, y, groups=groups)
    assert_array_equal(model.mse_path_, expected.mse_path_)


@pytest.mark.parametrize("shape", [(4000, 80), (100, 1500)])
def test_threads_do_not_change_the_answer(shape):
    X, y = regression(*shape)
    one, several = (LassoCV(alphas=20, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, None))
    assert_array_equal(one.mse_path_, several.mse_path_)
    assert_array_equal(one.coef_, several.coef_)


def test_progress_bar(capsys):
    LassoCV(verbose=True).fit(*regression(30, 5))
    assert "5/5" in capsys.readouterr().err


def test_ctrl_c():
    X, y = regression(600, 3000)
    assert_interruptible(lambda: ElasticNetCV(alphas=np.geomspace(1e-2, 1e-3, 10**6)).fit(X, y))
