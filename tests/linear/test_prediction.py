import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastreg import Ridge
from tests.helpers import LAYOUTS


def model_with(coef, intercept):
    model = Ridge().fit(np.zeros((1, coef.shape[-1])), [0.0])
    model.coef_, model.intercept_ = coef, intercept
    return model


def assert_predicts(X, given, targets):
    rng = np.random.default_rng(1)
    coef = rng.normal(size=(*targets, X.shape[1])).astype(X.dtype)
    intercept = rng.normal(size=targets)[()]
    found = model_with(coef, intercept).predict(given)
    assert found.dtype == X.dtype
    exact = X.astype(float) @ coef.T.astype(float) + intercept
    assert_allclose(found, exact, rtol=np.finfo(X.dtype).eps, atol=1e-12)
    assert found.shape == exact.shape


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
def test_matches_the_product(layout, dtype, targets, simd_level):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (1, 9), (5, 1), *((19, p) for p in range(2, 18)), (2500, 3), (3, 2051)]:
        X = rng.normal(size=shape).astype(dtype)
        assert_predicts(X, LAYOUTS[layout](X), targets)


@pytest.mark.parametrize("layout", ["C", "F", "strided", "csr"])
@pytest.mark.parametrize("targets", [(), (9,)])
def test_in_threads(layout, targets, threads):
    X = np.random.default_rng(0).normal(size=(50_001, 12))
    assert_predicts(X, LAYOUTS[layout](X), targets)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_64_bit_indices(dtype):
    X = np.random.default_rng(0).normal(size=(7, 9)).astype(dtype)
    given = sparse.csr_array(X)
    given.indices, given.indptr = given.indices.astype(np.int64), given.indptr.astype(np.int64)
    assert_predicts(X, given, ())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_zero_coefficient_does_not_hide_a_bad_value(layout, targets, value, name):
    X = np.ones((30, 11))
    X[17, 9] = value
    with pytest.raises(ValueError, match=name):
        model_with(np.zeros((*targets, 11)), 0.0).predict(LAYOUTS[layout](X))


@pytest.mark.parametrize("layout", ["C", "csr"])
def test_an_intercept_set_by_the_user(layout):
    X = LAYOUTS[layout](np.ones((4, 3)))
    assert_allclose(model_with(np.ones(3), np.arange(4)).predict(X), [3, 4, 5, 6])
    with pytest.raises(TypeError):
        model_with(np.ones(3), None).predict(X)


def test_coefficients_of_the_wrong_length_are_refused():
    model = model_with(np.ones(3), 0.0)
    model.coef_ = np.ones(2)
    with pytest.raises(ValueError, match="coef_ has shape"):
        model.predict(np.ones((4, 3)))
