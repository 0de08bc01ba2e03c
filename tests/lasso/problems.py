import numpy as np

from tests.reference.lasso import centred, optimality_error


def regression(n, p, *, density=1.0, correlation=0.5, seed=0):
    """Uncentred, correlated columns, of which up to ten matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] += correlation * X[:, j - 1]
    X = (X + rng.uniform(-1, 2, p)) * (rng.random((n, p)) < density)
    used = rng.permutation(p)[:10]
    return X, X[:, used] @ rng.normal(size=len(used)) + rng.normal(size=n) + 3


def largest_alpha(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


def assert_optimal(model, X, y, weights=None, tolerance=1e-11):
    A, b = centred(X, y, weights, model.fit_intercept)
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 1.0))
    factor = getattr(model, "penalty_factor", None)
    l1 = alpha * ratio * np.asarray(1.0 if factor is None else factor)
    l2 = alpha * (1 - ratio) * np.asarray(1.0 if factor is None else factor)
    assert optimality_error(A, b, model.coef_, l1, l2, model.positive) <= tolerance
    assert not (model.positive and (model.coef_ < 0).any())
    if model.fit_intercept:
        residual = y - X @ model.coef_ - model.intercept_
        assert abs(np.average(residual, weights=weights)) <= 1e-9 * np.abs(y).max()
