import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.nonparametric.smoothers_lowess import lowess as peer_lowess

from fastreg import LocallyWeightedRegression, Loess, lowess


def expected_failures(estimator):
    reason = "as in R, weights do not move the neighbourhood"
    is_loess = isinstance(estimator, Loess)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_loess else {}


@parametrize_with_checks(
    [LocallyWeightedRegression(), Loess()], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("bandwidth", "rss"), [(1, 1.3549611527), (0.01, 0.1488294894), (0.003, 0.0686598293)]
)
def test_textbook_fits(reference_data, simd_level, bandwidth, rss):
    data = np.loadtxt(reference_data / "textbook/ex0.txt")
    X, y = data[:, :2], data[:, 2]
    fit = LocallyWeightedRegression(bandwidth).fit(X, y).predict(X)
    assert np.square(fit - y).sum() == pytest.approx(rss, abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"delta": 0.02}, {"xvals": np.linspace(0, 1, 50)}])
def test_lowess_matches_statsmodels(simd_level, options):
    rng = np.random.default_rng(0)
    x = rng.random(300)
    y = np.sin(9 * x) + rng.normal(size=300)
    assert_allclose(lowess(y, x, 0.3, **options), peer_lowess(y, x, 0.3, **options), 0, 1e-10)
