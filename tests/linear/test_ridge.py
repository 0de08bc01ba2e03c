import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning

from fastreg import LinearRegression, Ridge, RidgeCV, ridge_path
from fastreg.linear.squares import nonnegative, solve
from tests.helpers import LAYOUTS, assert_interruptible
from tests.linear.test_least_squares import assert_fits, sample
from tests.reference.least_squares import centred, exact_ridge, ridge

HILBERT = 1 / (np.arange(10)[:, None] + np.arange(5) + 1)


@pytest.mark.parametrize("layout", ["C", "F", "csr", "csc"])
@pytest.mark.parametrize("shape", [(1, 2), (40, 6), (9, 600), (30, 9000)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_matches_the_reference(layout, shape, fit_intercept, simd_level, threads):
    X, y = sample(*shape)
    weights = np.arange(1, len(y) + 1) % 4
    model = Ridge(3, fit_intercept=fit_intercept).fit(LAYOUTS[layout](X), y, weights)
    assert_fits(model, *ridge(X, y, 3, weights, fit_intercept))


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
@pytest.mark.parametrize("k", [4, 50])
def test_an_alpha_for_each_target(shape, k):
    X, Y = sample(*shape, targets=(k,))
    X[:, 1], alphas = X[:, 0], np.resize([2, 0, 1e9], k)
    coef, intercept = zip(*map(ridge, [X] * k, Y.T, alphas), strict=True)
    model = Ridge(alphas).fit(X, Y)
    assert_allclose(model.coef_, coef, rtol=1e-8)
    assert_allclose(model.intercept_, intercept, rtol=1e-10)
    with pytest.raises(ValueError, match=f"2 != {k}"):
        Ridge([1, 2]).fit(X, Y)


@pytest.mark.parametrize("shape", [(14, 5), (5, 9)])
@pytest.mark.parametrize("alpha", [1e-12, 1.0, 1e12])
def test_columns_of_very_different_scales(shape, alpha):
    X, y = sample(*shape)
    X *= np.logspace(-8, 8, shape[1])
    X[:, 2] = X[:, 1]
    exact = exact_ridge(X, y, alpha)[0].astype(float)
    assert_allclose(Ridge(alpha).fit(X, y).coef_, exact, rtol=1e-8)
    assert_allclose(ridge_path(X, y, [alpha])[1][:, 0], exact, rtol=1e-8)


@pytest.mark.parametrize("shape", [(14, 5), (5, 9)])
@pytest.mark.parametrize("x_unit", [1e-150, 1e150])
@pytest.mark.parametrize("y_unit", [1e-150, 1e150])
def test_extreme_units(shape, x_unit, y_unit):
    X, y = sample(*shape)
    data, alpha, expected = (X * x_unit, y * y_unit), x_unit**2, ridge(X, y, 1)[0]
    fits = [Ridge(alpha), Ridge(alpha, solver="lbfgs"), RidgeCV([alpha]), RidgeCV([alpha], cv=2)]
    for coef in [*(m.fit(*data).coef_ for m in fits), ridge_path(*data, [alpha])[1][:, 0]]:
        assert_allclose(coef * x_unit / y_unit, expected, rtol=1e-7)


@pytest.mark.parametrize("positive", [False, True])
def test_constant_columns_get_no_coefficient(positive):
    model = Ridge(positive=positive).fit(np.full((8, 3), 0.1), np.arange(8))
    assert (*model.coef_, model.intercept_) == (0, 0, 0, 3.5)


def test_ridge_trace_of_a_hilbert_matrix():
    alphas, coefs, intercepts = ridge_path(
        HILBERT, np.ones(10), np.logspace(-10, -2, 200), fit_intercept=False
    )
    expected = [ridge(HILBERT, np.ones(10), alpha, None, False)[0] for alpha in alphas]
    assert_allclose(coefs.T, expected, rtol=1e-8, atol=1e-9)
    assert not intercepts.any()


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
@pytest.mark.parametrize("layout", ["F", "csr"])
def test_path_with_weights_and_several_targets(shape, layout):
    X, Y = sample(*shape, targets=(2,))
    weights = np.arange(len(Y)) % 3
    alphas, coefs, intercepts = ridge_path(LAYOUTS[layout](X), Y, [5, 0, 1], sample_weight=weights)
    for number, alpha in enumerate(alphas):
        coef, intercept = ridge(X, Y, alpha, weights)
        assert_allclose(coefs[..., number], coef, atol=1e-11)
        assert_allclose(intercepts[:, number], intercept, atol=1e-11)


@pytest.mark.parametrize("solver", ["cholesky", "bfgs", "lbfgs"])
def test_textbook_weights(solver, reference_data):
    data = np.loadtxt(reference_data / "textbook" / "ridge.txt")
    X, y = np.c_[np.ones(len(data)), data[:, :2]], data[:, 2]
    model = Ridge(0.5, fit_intercept=False, solver=solver).fit(X, y)
    assert model.solver_ == solver
    assert_allclose(model.coef_, [11.5274696409, 1.9657311811, 5.1943747811], rtol=1e-9)
    assert_allclose(np.mean((y - model.predict(X)) ** 2) / 2, 76.68074448, rtol=1e-9)


@pytest.mark.parametrize("solver", ["bfgs", "lbfgs"])
@pytest.mark.parametrize("shape", [(80, 10), (10, 80)])
@pytest.mark.parametrize("layout", ["C", "csc"])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_quasi_newton_reaches_the_closed_form(solver, shape, layout, unit):
    X, Y = sample(*shape, targets=(2,))
    weights = np.arange(len(Y)) % 3
    model = Ridge(0.1, solver=solver).fit(LAYOUTS[layout](X), unit * Y, weights)
    assert model.solver_ == solver
    assert model.n_iter_.min() > 1
    assert_allclose(model.coef_ / unit, ridge(X, Y, 0.1, weights)[0], rtol=0, atol=1e-8)


def test_quasi_newton_hands_over_what_it_cannot_certify():
    X, y = np.linspace(1, 3, 30)[:, None] ** np.arange(1, 9), np.cos(np.arange(30.0))
    model = Ridge(1e-12, solver="lbfgs").fit(X, y)
    assert_allclose(model.coef_, exact_ridge(X, y, 1e-12)[0].astype(float), rtol=1e-8)


def test_quasi_newton_honours_limits():
    X, y = sample(80, 10)
    with pytest.warns(ConvergenceWarning, match="in 2 iterations"):
        Ridge(solver="lbfgs", max_iter=2).fit(X, y)
    rough, full = (Ridge(solver="lbfgs", tol=tol).fit(X, y) for tol in (1e-3, "auto"))
    assert rough.n_iter_ < full.n_iter_
    assert_allclose(rough.coef_, full.coef_, atol=1e-2)


@pytest.mark.parametrize("shape", [(60, 8), (6, 9), (300, 210)])
@pytest.mark.parametrize(("solver", "limit"), [("auto", 2000), ("auto", 0), ("lbfgs", 2000)])
def test_positive(shape, solver, limit, monkeypatch):
    monkeypatch.setattr(nonnegative, "_LARGEST_SQUARE", limit)
    X, y = sample(*shape)
    *_, A, b = centred(X, y)
    expected = nnls(np.vstack([A, 2 * np.eye(shape[1])]), np.append(b, np.zeros(shape[1])))[0]
    model = Ridge(4, positive=True, solver=solver).fit(sparse.csr_array(X), y)
    assert np.linalg.norm(model.coef_ - expected) < 1e-8 * np.linalg.norm(expected)
    assert list(model.coef_ == 0) == list(expected == 0)


def sparse_sample(n, p, per_row=8):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=per_row / p, random_state=rng).toarray()
    X[:, 0], X[:, 1], X[:, 2], X[:, 3] = rng.normal(1e4, 1, n), 0, 7, 2 * X[:, 4]
    return X, X[:, 3:] @ rng.normal(size=p - 3) + rng.normal(size=n)


@pytest.fixture
def iterative(monkeypatch):
    monkeypatch.setattr(solve, "LARGEST_FACTORED", 0)


@pytest.mark.usefixtures("iterative")
@pytest.mark.parametrize("shape", [(600, 100), (100, 300)])
@pytest.mark.parametrize("alpha", [0, 1e-9, 1e-3, 1])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_conjugate_gradients_reach_the_shortest_solution(shape, alpha, layout):
    X, y = sparse_sample(*shape)
    weights = np.arange(len(y)) % 5
    model = Ridge(alpha).fit(LAYOUTS[layout](X), y, weights)
    assert model.solver_ == "sparse_cg"
    coef = ridge(X - X[0] * (np.arange(shape[1]) == 0), y, alpha, weights)[0]
    assert np.linalg.norm(model.coef_ - coef) < 1e-8 * np.linalg.norm(coef)


@pytest.mark.usefixtures("iterative")
@pytest.mark.parametrize("units", [np.logspace(-6, 6, 100), 1e-120, 1e120])
def test_conjugate_gradients_do_not_mind_units(units):
    X, y = sparse_sample(600, 100)
    X *= units
    expected = LinearRegression().fit(X, y).coef_
    assert_allclose(LinearRegression().fit(sparse.csr_array(X), y).coef_, expected, rtol=1e-7)


def test_large_sparse_problem_is_iterated(threads):
    rng = np.random.default_rng(0)
    X = sparse.random_array((30_000, 10_000), density=2e-3, format="csr", random_state=rng)
    y = rng.normal(size=30_000)
    model = Ridge().fit(X, y)
    residuals = y - model.predict(X)
    assert abs(residuals.mean()) < 1e-14
    assert np.linalg.norm(X.T @ residuals - model.coef_) < 1e-8 * np.linalg.norm(model.coef_)
    with pytest.warns(ConvergenceWarning, match="in 3 iterations"):
        Ridge(max_iter=3).fit(X, y)


def test_ctrl_c_stops_conjugate_gradients():
    steps = sparse.eye_array(400_000, format="csr") - sparse.eye_array(400_000, k=1, format="csr")
    assert_interruptible(lambda: Ridge(1e-14).fit(steps, np.sqrt(np.arange(400_000))))


@pytest.mark.parametrize(
    "parameters",
    [{"alpha": -1}, {"alpha": [[1]]}, {"alpha": "1"}, {"solver": "qr"}, {"tol": -1}],
)
def test_invalid_parameters(parameters):
    with pytest.raises(ValueError, match=f"The '{next(iter(parameters))}' parameter of Ridge"):
        Ridge(**parameters).fit(*sample(5, 2))
