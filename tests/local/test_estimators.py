import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import t as student
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastreg import LocallyWeightedRegression, Loess
from tests.helpers import assert_interruptible
from tests.reference import local as reference


def noisy_sine(n, d=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, np.sin(12 * X[:, 0]) + rng.normal(0, 0.2, n)


def expected_failures(estimator):
    reason = "as in R, weights do not move the neighbourhood"
    is_loess = isinstance(estimator, Loess)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_loess else {}


@parametrize_with_checks(
    [LocallyWeightedRegression(), Loess()], expected_failed_checks=expected_failures
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("bandwidth", "rss", "first"),
    [
        (1, 1.3549611527, 3.1220447141),
        (0.01, 0.1488294894, 3.2036666139),
        (0.003, 0.0686598293, 3.2020066490),
    ],
)
def test_textbook_fits(reference_data, simd_level, bandwidth, rss, first):
    data = np.loadtxt(reference_data / "textbook/ex0.txt")
    X, y = data[:, :2], data[:, 2]
    fit = LocallyWeightedRegression(bandwidth).fit(X, y).predict(X)
    assert_allclose([np.square(fit - y).sum(), fit[0]], [rss, first], rtol=0, atol=1e-10)


@pytest.mark.parametrize("bandwidth", [0.1, 1, 10])
def test_abalone_ages_stay_plausible(reference_data, bandwidth):
    data = np.loadtxt(reference_data / "textbook/abalone.txt")
    model = LocallyWeightedRegression(bandwidth).fit(data[:99, :8], data[:99, 8])
    rings = model.predict(data[100:199, :8])
    assert 0 < rings.min() < rings.max() < 30


@pytest.mark.parametrize("number", range(5))
def test_loess_matches_r(reference_data, number):
    case = json.loads((reference_data / "loess_reference.json").read_text())[number]
    table = pd.read_csv(reference_data / case["data"])
    X, y = table[case["predictors"]], table[case["response"]]
    model = Loess(case["span"], degree=case["degree"], family=case["family"]).fit(X, y)
    assert_allclose(model.predict(X), case["fitted"], rtol=0, atol=1e-11 * y.std())
    if "standard_error" in case:
        lower, upper = model.predict_interval(X, 0.9)
        errors = (upper - lower) / 2 / student.ppf(0.95, case["interval_df"])
        assert_allclose(errors, case["standard_error"], rtol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
def test_degenerate_neighbourhoods(kernel):
    X, y = noisy_sine(50)
    model = LocallyWeightedRegression(0.01, kernel=kernel)
    assert np.isfinite(model.fit(X, y).predict([[11.0], [-1e200]])).all()
    assert_allclose(model.fit(X[:1], y[:1]).predict(X), y[0])
    assert_allclose(model.fit(np.ones((50, 2)), y).predict([[1, 1], [9, 9]]), y.mean())


def test_extrapolation_is_clipped_unless_asked_for():
    X = np.arange(5.0)[:, None]
    raw = LocallyWeightedRegression(1e6, max_extrapolation=np.inf).fit(X, X[:, 0])
    assert_allclose(raw.predict([[100]]), 100)
    assert_allclose(
        raw.set_params(max_extrapolation=10).fit(X, X[:, 0]).predict([[100]]), 2 + 10 * 2**0.5
    )


@pytest.mark.parametrize(
    ("n", "d", "kernel"),
    [(30, 1, "gaussian"), (300, 1, "gaussian"), (300, 2, "gaussian"), (80, 1, "tricube")],
)
def test_the_bandwidth_has_the_least_leave_one_out_error(n, d, kernel):
    X, y = noisy_sine(n, d)
    model = LocallyWeightedRegression(kernel=kernel).fit(X, y)

    def error(bandwidth):
        refit = LocallyWeightedRegression(bandwidth, kernel=kernel)
        fits = [refit.fit(np.delete(X, i, 0), np.delete(y, i)).predict(X[[i]])[0] for i in range(n)]
        return np.mean((y - fits) ** 2)

    assert_allclose(model.bandwidth_ / X.std(axis=0), model.bandwidth_[0] / X[:, 0].std())
    assert_allclose(model.loo_errors_.min(), error(model.bandwidth_), rtol=1e-9)
    assert model.loo_errors_.min() < min(error(model.bandwidth_ * by) for by in (0.5, 0.9, 1.1, 3))


def test_repeating_every_row_keeps_the_bandwidth():
    X, y = noisy_sine(100)
    twice = LocallyWeightedRegression().fit(np.vstack([X, X]), np.append(y, y))
    assert_allclose(twice.bandwidth_, LocallyWeightedRegression().fit(X, y).bandwidth_)


@pytest.mark.parametrize(
    ("n", "d", "kernel"),
    [(80, 1, "gaussian"), (400, 2, "gaussian"), (90, 3, "gaussian"), (200, 1, "epanechnikov")],
)
@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_intervals_are_those_of_the_linear_smoother(n, d, kernel, kind):
    X, y = noisy_sine(n, d)
    weights = 1.0 + np.arange(n) % 3
    near = [weights * reference.bandwidth_weights(X, q, 0.3, kernel, d + 1) for q in X]
    L = np.array([reference.shares(X, w, q, 1, 10)[0] for w, q in zip(near, X, strict=True)])
    remainder = np.eye(n) - np.sqrt(weights)[:, None] * L / np.sqrt(weights)
    M = remainder @ remainder.T
    variance = weights @ (y - L @ y) ** 2 / M.trace()
    half = np.sqrt(variance * (L**2 @ (1 / weights) + (kind == "prediction")))
    half *= student.ppf(0.975, M.trace() ** 2 / np.sum(M * M))
    model = LocallyWeightedRegression(0.3, kernel=kernel).fit(X, y, weights)
    assert_allclose(model.predict_interval(X, kind=kind), [L @ y - half, L @ y + half], atol=1e-9)


@pytest.mark.parametrize("span", [0.02, 0.3])
def test_approximate_degrees_of_freedom_barely_move_the_band(span, monkeypatch):
    X, y = noisy_sine(1000)
    model = Loess(span).fit(X, y)
    exact = np.diff(model.predict_interval(X), axis=0)
    monkeypatch.setattr("fastreg.local.intervals.MOST_ROWS_FOR_EXACT_DF", 0)
    assert_allclose(np.diff(model.predict_interval(X), axis=0), exact, rtol=1e-4)


def test_an_outlier_does_not_widen_a_robust_band():
    X, y = noisy_sine(2000)
    clean = np.diff(Loess(0.1).fit(X, y).predict_interval(X), axis=0)
    y[7] = 1e6
    robust = np.diff(Loess(0.1, family="symmetric").fit(X, y).predict_interval(X), axis=0)
    assert_allclose(robust.mean(), clean.mean(), rtol=0.15)


@pytest.mark.parametrize("model", [LocallyWeightedRegression(), Loess(family="symmetric")])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_threads_and_pickling_do_not_change_the_answer(model, d):
    X, y = noisy_sine(20_000 if d == 1 else 2000, d)
    stored = pickle.dumps(model.set_params(n_jobs=1).fit(X, y))
    assert b"fastreg." not in stored
    several = model.set_params(n_jobs=None).fit(X, y).predict(X)
    assert_array_equal(pickle.loads(stored).predict(X), several)


def test_progress_bar(capsys):
    X, y = noisy_sine(2000, 3)
    LocallyWeightedRegression(0.2, progress=True).fit(X, y).predict(X)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("bandwidth", [1.0, "loo"])
def test_ctrl_c(bandwidth):
    X, y = noisy_sine(200_000, 8)
    assert_interruptible(lambda: LocallyWeightedRegression(bandwidth).fit(X, y).predict(X))


@pytest.mark.parametrize(
    "model",
    [
        LocallyWeightedRegression(0),
        LocallyWeightedRegression([1, 2, 3]),
        LocallyWeightedRegression("auto"),
        LocallyWeightedRegression(kernel="box"),
        LocallyWeightedRegression(degree=3),
        Loess(0),
        Loess(family="poisson"),
    ],
)
def test_invalid_parameters(model):
    with pytest.raises(ValueError, match="parameter of"):
        model.fit(*noisy_sine(9, 2))
