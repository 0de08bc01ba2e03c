import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls

from fastreg import LinearRegression, PolynomialRegression
from fastreg.linear.squares import tall
from tests.helpers import LAYOUTS, grid
from tests.reference.least_squares import centred, exact_ridge, ridge

seeds = st.integers(0, 10_000)


def sample(n, p, seed=0, targets=()):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n, p))
    return X, X @ rng.normal(size=(p, *targets)) + rng.normal(2, 1, (n, *targets))


def assert_fits(model, coef, intercept, tolerance=1e-10):
    assert_allclose(model.coef_, coef, rtol=0, atol=tolerance * (1 + np.abs(coef).max()))
    assert_allclose(model.intercept_, intercept, rtol=10 * tolerance, atol=10 * tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (5, 5), (6, 5), (40, 3), (12, 300), (400, 140)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_matches_the_reference(layout, shape, fit_intercept):
    X, y = sample(*shape)
    weights = np.random.default_rng(1).integers(0, 4, len(y)) + np.eye(len(y))[0]
    for w in (None, weights):
        model = LinearRegression(fit_intercept=fit_intercept).fit(LAYOUTS[layout](X), y, w)
        assert_fits(model, *ridge(X, y, 0, w, fit_intercept))
        values = np.linalg.svd(centred(X, y, w, fit_intercept)[2], compute_uv=False)
        assert_allclose(model.singular_, values, atol=1e-10)
        assert model.rank_ == np.count_nonzero(values > 1e-10)


@pytest.mark.parametrize("shape", [(50, 4), (4, 50)])
@pytest.mark.parametrize("k", [1, 3, 70])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_several_targets(shape, k, fit_intercept):
    X, Y = sample(*shape, targets=(k,))
    weights = np.linspace(1, 2, len(Y))
    model = LinearRegression(fit_intercept=fit_intercept).fit(X, Y, weights)
    assert_fits(model, *ridge(X, Y, 0, weights, fit_intercept))
    assert model.predict(X).shape == Y.shape


def read_nist(folder, name):
    path = folder / "nist" / "linear" / f"{name}.dat"
    certified = np.array(re.findall(r"^\s+B\d+\s+(\S+)\s+(\S+)", path.read_text(), re.M), float)
    data = np.loadtxt(path, skiprows=60)
    return data[:, 1:], data[:, 0], *certified.T


POLYNOMIALS = ["Norris", "Pontius", "Filip", *(f"Wampler{k}" for k in range(1, 6))]


@pytest.mark.parametrize("name", [*POLYNOMIALS, "Longley", "NoInt1", "NoInt2"])
def test_nist_certified_values(name, reference_data, simd_level):
    X, y, coef, std_err = read_nist(reference_data, name)
    if name in POLYNOMIALS:
        X = X ** np.arange(1, len(coef))
    summary = LinearRegression(fit_intercept="NoInt" not in name).fit(X, y).summary()
    assert_allclose(summary.coef, coef, rtol=1e-7 if name == "Filip" else 1e-13)
    assert_allclose(summary.std_err, std_err, rtol=1e-6 if name == "Filip" else 1e-9, atol=1e-13)


def test_filip_keeps_its_digits_without_rounded_powers(reference_data):
    x, y, coef, std_err = read_nist(reference_data, "Filip")
    summary = PolynomialRegression(10).fit(x, y).summary()
    assert_allclose([summary.coef, summary.std_err], [coef, std_err], rtol=1e-12)


@pytest.mark.parametrize("degree", [5, 9], ids=["cross-products", "QR"])
def test_refinement_reaches_the_exact_solution(degree, simd_level, threads):
    rng = np.random.default_rng(0)
    X, y = rng.uniform(1, 3, (25, 1)) ** np.arange(1, degree + 1), rng.normal(size=25)
    weights = rng.uniform(0, 2, 25)
    exact = np.append(*exact_ridge(X, y, 0, weights)).astype(float)
    model = LinearRegression().fit(np.tile(X, (4001, 1)), np.tile(y, 4001), np.tile(weights, 4001))
    assert_allclose(np.append(model.coef_, model.intercept_), exact, rtol=1e-13)


def test_line_through_house_prices():
    areas = np.c_[[150, 200, 250, 300, 350, 400, 600]]
    model = LinearRegression().fit(areas, [6450, 7450, 8450, 9450, 11450, 15450, 18450])
    assert_allclose(model.predict([[238.5]]), 8635.02659574, rtol=1e-12)


def test_plane_equals_the_normal_equations():
    X = np.stack(np.meshgrid(np.linspace(0, 10, 10), np.linspace(0, 100, 10)), -1).reshape(-1, 2)
    z = X @ [1, 3.5] + np.random.default_rng(0).normal(size=100)
    coef, intercept = exact_ridge(X, z)
    assert_fits(LinearRegression().fit(X, z), coef.astype(float), float(intercept), 1e-14)


def test_a_column_in_small_units_is_kept():
    X = np.c_[1e6 * np.array([1, 3, 4, 7, 8, 9]), [0.5, 0.25, 0.75, 0, 1, 0.25]]
    assert_allclose(LinearRegression().fit(X, X @ [1e-6, 40] + 5).coef_, [1e-6, 40], rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, int])
def test_years_and_their_squares(dtype):
    t = np.arange(2000, 2021)
    model = LinearRegression().fit(np.c_[t, t * t].astype(dtype), (t - 2010) ** 2)
    assert_allclose([*model.coef_, model.intercept_], [-4020, 1, 2010**2], rtol=1e-14)


def test_many_float32_rows_far_from_zero():
    X = (grid(10**6, 101, 103) + 5000).astype(np.float32)
    model = LinearRegression().fit(X, 2 * X[:, 0] - X[:, 1] + 7)
    assert_allclose([*model.coef_, model.intercept_], [2, -1, 7], rtol=1e-7)
    assert model.coef_.dtype == model.predict(X[:2]).dtype == np.float32


def test_sparse_column_in_large_units():
    X = grid(30, 5, 7, 11, 13) * [1e5, 1, 1, 1]
    model = LinearRegression().fit(sparse.csr_array(X), X @ [100, 2, 3, 4])
    assert_allclose(model.coef_, [100, 2, 3, 4], rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [2, 5, 50, 20_000])
def test_celsius_and_kelvin_share_their_slope(dtype, n):
    rng = np.random.default_rng(0)
    celsius = rng.normal(15, 3, n).astype(dtype)
    y = 3 * celsius + rng.normal(size=n)
    model = LinearRegression().fit(np.c_[celsius, celsius + dtype(273.15)], y)
    assert model.rank_ == 1
    assert_allclose(model.coef_, ridge(np.c_[celsius].astype(float), y)[0][0] / 2, rtol=1e-4)


@pytest.mark.parametrize("layout", ["C", "csr"])
def test_dummies_get_the_shortest_solution_without_qr(layout, monkeypatch):
    monkeypatch.delattr(tall, "triangularise")
    rng = np.random.default_rng(0)
    dummies = [np.eye(levels)[rng.integers(0, levels, 3000)] for levels in (30, 50, 4)]
    X, y = (
        np.hstack([*dummies, np.zeros((3000, 1)), np.full((3000, 1), 0.1)]),
        rng.normal(size=3000),
    )
    model = LinearRegression().fit(LAYOUTS[layout](X), y)
    assert model.rank_ == 81
    assert_fits(model, *ridge(X, y))


@pytest.mark.parametrize("degree", [2, 9], ids=["cross-products", "QR"])
@pytest.mark.parametrize("factor", [1, 1e-7, 3e7])
def test_a_repeated_column_leaves_the_others_alone(degree, factor):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(0, 1e8, 60), 1e-8 * rng.uniform(1, 3, (60, 1)) ** np.arange(1, degree + 1)]
    y = rng.normal(size=60)
    first, *others = LinearRegression().fit(X, y).coef_
    shared = first / (1 + factor**2)
    model = LinearRegression().fit(np.c_[X, factor * X[:, 0]], y)
    assert_allclose(model.coef_, [shared, *others, factor * shared], rtol=1e-7)


def test_wide_data_with_repeated_rows_and_mixed_units():
    X, y = sample(6, 9)
    X *= np.logspace(-6, 6, 9)
    X, y = np.vstack([X, X[:2]]), np.append(y, [0, 1])
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 5
    assert_allclose(model.coef_, exact_ridge(X, y, 1e-60)[0].astype(float), rtol=1e-9)


@given(seeds, st.integers(-150, 150), st.integers(-150, 150), st.booleans())
def test_rescaling_a_column_rescales_its_coefficient(seed, column_power, y_power, fit_intercept):
    X, y = sample(30, 4, seed)
    scales, unit = np.array([1, 10.0**column_power, 1, 1]), 10.0**y_power
    model = LinearRegression(fit_intercept=fit_intercept).fit(X * scales, y * unit)
    assert_allclose(model.coef_ * scales / unit, ridge(X, y, 0, None, fit_intercept)[0], rtol=1e-9)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-200, 1), (1e-140, 1e-200), (1e-158, 1e-158)])
@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
def test_values_whose_products_underflow(x_unit, y_unit, shape):
    X, y = sample(*shape)
    model = LinearRegression().fit(X * x_unit, y * y_unit)
    assert_allclose(model.coef_ * x_unit / y_unit, ridge(X, y)[0], rtol=1e-10)


@given(seeds, st.integers(0, 13), st.sampled_from(["C", "F", "csr"]))
def test_shifting_a_column_moves_only_the_intercept(seed, power, layout):
    X, y = sample(30, 4, seed)
    X, shift = np.round(8 * X), np.array([0, 10.0**power, 0, 0])
    coef, intercept = ridge(X, y)
    model = LinearRegression().fit(LAYOUTS[layout](X + shift), y)
    assert_fits(model, coef, intercept - coef @ shift)


@given(seeds, st.integers(2, 30), st.integers(1, 12))
def test_a_weight_is_a_repeated_row(seed, n, p):
    X, y = sample(n, p, seed)
    counts = np.random.default_rng(seed).integers(0, 4, n) + (np.arange(n) == 0)
    repeated = LinearRegression().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_fits(LinearRegression().fit(X, y, counts), repeated.coef_, repeated.intercept_, 1e-9)


@pytest.mark.parametrize("shape", [(60, 8), (6, 9)])
@pytest.mark.parametrize("layout", ["C", "csc"])
def test_positive(shape, layout):
    X, y = sample(*shape)
    X[:, 0], weights = 3, np.linspace(1, 2, len(y))
    model = LinearRegression(positive=True).fit(LAYOUTS[layout](X), y, weights)
    *_, A, b = centred(X[:, 1:], y, weights)
    assert model.coef_.min() == model.coef_[0] == 0
    least = nnls(A, b)[1]
    assert_allclose(np.sqrt(weights @ (y - model.predict(X)) ** 2), least, atol=1e-12)


@pytest.mark.parametrize("shape", [(30, 4), (4, 30)])
@pytest.mark.parametrize("layout", ["C", "csr"])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "contains NaN"), (np.inf, "infinity"), (1e200, "too large")]
)
def test_non_finite_input_is_named(shape, layout, value, message):
    X, y = sample(*shape)
    for array in (X, y):
        original, array.flat[2] = array.flat[2], value
        with pytest.raises(ValueError, match=message):
            LinearRegression().fit(LAYOUTS[layout](X), y)
        array.flat[2] = original


def test_overflowing_coefficients_are_refused():
    X, y = sample(9, 2)
    with pytest.raises(ValueError, match="overflow"):
        LinearRegression().fit(1e-200 * X, 1e150 * y)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (30, 1), (30, 11), (3000, 11)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predict(layout, shape, dtype, simd_level):
    X, y = sample(*shape)
    model, X = LinearRegression().fit(X, y), X.astype(dtype)
    model.coef_[0] = 0
    expected = X @ model.coef_ + model.intercept_
    assert_allclose(model.predict(LAYOUTS[layout](X)), expected, atol=1e-13)
    X[-1, 0] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(LAYOUTS[layout](X))


def test_answer_does_not_depend_on_threads():
    X, y = sample(100_000, 12)
    fits = [LinearRegression(n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 2)]
    assert_array_equal(*fits)


def test_a_tall_fit_does_not_copy_its_input():
    X, y = sample(200_000, 20)
    tracemalloc.start()
    LinearRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10
