import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError

from fastreg import LinearRegression, PolynomialRegression
from tests.linear.test_least_squares import sample

STATSMODELS_NAMES = {
    "coef": "params",
    "std_err": "bse",
    "t_values": "tvalues",
    "p_values": "pvalues",
    "n_samples": "nobs",
    "df_model": "df_model",
    "df_resid": "df_resid",
    "r_squared": "rsquared",
    "adj_r_squared": "rsquared_adj",
    "f_statistic": "fvalue",
    "f_p_value": "f_pvalue",
    "condition_number": "condition_number",
}


def assert_agrees(model, X, peer):
    summary = model.summary(0.9)
    for name, peer_name in STATSMODELS_NAMES.items():
        assert_allclose(getattr(summary, name), getattr(peer, peer_name), rtol=1e-8, err_msg=name)
    assert_allclose(summary.conf_int, peer.conf_int(0.1), rtol=1e-8)
    expected = peer.get_prediction(peer.model.exog, weights=1.0)
    for kind in ("confidence", "prediction"):
        limits = expected.conf_int(obs=kind == "prediction", alpha=0.2)
        assert_allclose(model.predict_interval(X, 0.8, kind), limits.T, rtol=1e-8)


@pytest.mark.parametrize("constant", ["intercept", "column", "dummies", "none"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [20, 3000])
def test_agrees_with_statsmodels(constant, weighted, n):
    X, y = sample(n, 3)
    weights = np.linspace(0.2, 3, n) if weighted else np.ones(n)
    extra = {"dummies": np.eye(2)[np.arange(n) % 2], "none": np.zeros((n, 0))}
    exog = np.c_[extra.get(constant, np.ones(n)), X]
    X = X if constant == "intercept" else exog
    model = LinearRegression(fit_intercept=constant == "intercept")
    assert_agrees(model.fit(X, y, weights if weighted else None), X, sm.WLS(y, exog, weights).fit())


def test_polynomial_agrees_with_statsmodels():
    x, y = np.linspace(-1, 3, 40), np.cos(np.arange(40.0))
    model, powers = PolynomialRegression(3).fit(x, y), np.vander(x, 4, increasing=True)
    assert_agrees(model, x, sm.OLS(y, powers).fit())
    assert_allclose(model.summary().vif, LinearRegression().fit(powers[:, 1:], y).summary().vif)


@pytest.mark.parametrize("k", [2, 40])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_each_target_is_as_if_alone(k, fit_intercept):
    X, Y = sample(30, 3, targets=(k,))
    X[:, 0] = X[:, 0] if fit_intercept else 1
    model, alone = (LinearRegression(fit_intercept=fit_intercept).fit(X, y) for y in (Y, Y[:, 1]))
    for name in STATSMODELS_NAMES:
        assert_allclose(getattr(model.summary(target=1), name), getattr(alone.summary(), name))
    intervals = np.array(model.predict_interval(sparse.csc_array(X)))
    assert_allclose(intervals[..., 1], alone.predict_interval(X))
    with pytest.raises(ValueError, match="choose one"):
        model.summary()


def test_rows_without_weight_are_absent():
    X, y = sample(20, 3)
    model = LinearRegression().fit(X, y, np.arange(20) < 12)
    assert_allclose(model.summary().p_values, sm.OLS(y[:12], sm.add_constant(X[:12])).fit().pvalues)


@pytest.mark.parametrize("weights", [None, np.linspace(1, 2, 5000)])
def test_a_nearly_perfect_fit_keeps_its_standard_errors(weights):
    X, noise = sample(5000, 3)[0], np.cos(np.arange(5000.0) ** 2)
    perfect = LinearRegression().fit(X, X @ [1, 2, 3] + 1e-9 * noise, weights).summary()
    plain = LinearRegression().fit(X, noise, weights).summary()
    assert_allclose(perfect.std_err, 1e-9 * plain.std_err, rtol=1e-6)


def test_variance_inflation():
    X, y = sample(50, 3)
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    expected = [np.nan, *np.linalg.inv(np.corrcoef(X.T)).diagonal()]
    summary = LinearRegression().fit(X, y).summary()
    assert_allclose(summary.vif, expected)
    assert "nearly collinear" in str(summary)
    own_constant = LinearRegression(fit_intercept=False).fit(sm.add_constant(X), y)
    assert_allclose(own_constant.summary().vif, expected)


def test_dependent_columns_do_not_spoil_the_others():
    X, y = sample(50, 3)
    full, repeated = (LinearRegression().fit(A, y).summary() for A in (X, X[:, [0, 1, 2, 2]]))
    assert_allclose(repeated.std_err[:3], full.std_err[:3])
    assert_allclose(repeated.vif, [*full.vif[:3], np.inf, np.inf])
    assert (repeated.df_resid, repeated.condition_number) == (46, np.inf)
    assert "linearly dependent" in str(repeated)


def test_display_shows_names_as_text():
    X, y = sample(9, 2)
    summary = LinearRegression().fit(pd.DataFrame(X, columns=["<b>", "age"]), y).summary()
    assert [line.split()[0] for line in str(summary).splitlines()[1:4]] == list(summary.names)
    assert "<th>&lt;b&gt;</th>" in summary._repr_html_()


def test_refusals():
    X, y = sample(9, 2)
    model = LinearRegression().fit(X, y)
    for call, message in [
        (LinearRegression().fit(X[:3], y[:3]).summary, "more rows than parameters"),
        (LinearRegression().fit(X[:2], y[:2]).summary, "more rows than parameters"),
        (LinearRegression(positive=True).fit(X, y).summary, "positive=True"),
        (PolynomialRegression(alpha=1).fit(X[:, 0], y).summary, "alpha=0"),
        (LinearRegression().fit(X, 1e-200 * y).summary, "too small"),
        (lambda: model.predict_interval(X, 95), "'level' parameter"),
        (lambda: model.predict_interval(X, kind="both"), "'kind' parameter"),
        (lambda: model.predict_interval([[1, np.nan]]), "contains NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        LinearRegression().summary()
