"""Least squares, ridge and quantile regression, straight from their definitions."""

from fractions import Fraction

import numpy as np
from scipy.optimize import linprog

rational = np.frompyfunc(Fraction, 1, 1)


def centred(X, y, weights=None, fit_intercept=True):
    """The means, and the weighted deviations from them."""
    weights = np.ones(len(y)) if weights is None else weights
    x_mean, y_mean = (fit_intercept * np.average(a, axis=0, weights=weights) for a in (X, y))
    roots = np.sqrt(weights)
    return x_mean, y_mean, roots[:, None] * (X - x_mean), (roots * (y - y_mean).T).T


def ridge(X, y, alpha=0.0, weights=None, fit_intercept=True):
    """w = V diag(s / (s^2 + alpha)) U'y, for columns of similar scale."""
    x_mean, y_mean, A, b = centred(X, y, weights, fit_intercept)
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    kept = s > 1e-11 * max(s[0], 1)
    coef = (b.T @ U[:, kept] * (s[kept] / (s[kept] ** 2 + alpha))) @ Vt[kept]
    return coef, y_mean - coef @ x_mean


def solve_exactly(matrix, right):
    """Gauss-Jordan elimination on a positive definite matrix of fractions."""
    system = np.column_stack([matrix, right])
    for k in range(len(system)):
        row = system[k] / system[k, k]
        system -= np.outer(system[:, k], row)
        system[k] = row
    return system[:, -1]


def exact_ridge(X, y, alpha=0.0, weights=None):
    """The normal equations in rational arithmetic; returns fractions."""
    weights = rational(np.ones(len(y)) if weights is None else weights)
    X, y = rational(X), rational(y)
    x_mean, y_mean = weights @ X / weights.sum(), weights @ y / weights.sum()
    weighted = (X - x_mean).T * weights
    products = weighted @ (X - x_mean) + np.diag([Fraction(alpha)] * X.shape[1])
    coef = solve_exactly(products, weighted @ (y - y_mean))
    return coef, y_mean - coef @ x_mean


def leave_one_out(X, y, alpha, weights=None, fit=ridge, **options):
    """Each row's prediction by a fit to all the others."""
    weights = np.ones(len(y)) if weights is None else weights
    predictions = np.empty(y.shape)
    for i in range(len(y)):
        others = np.arange(len(y)) != i
        coef, intercept = fit(X[others], y[others], alpha, weights[others], **options)
        predictions[i] = coef @ (rational(X[i]) if fit is exact_ridge else X[i]) + intercept
    return predictions


def pinball_objective(X, y, coef, intercept, quantile, alpha, weights=None):
    residuals = y - X @ coef - intercept
    losses = residuals * (quantile - (residuals < 0))
    return np.average(losses, weights=weights) + alpha * np.abs(coef).sum()


def pinball_minimum(X, y, quantile, alpha, weights=None, fit_intercept=True):
    """The optimum of the dual program: max y'a, with |X'a| <= alpha and 1'a = 0."""
    weights = np.ones(len(y)) if weights is None else weights
    shares = weights / weights.sum()
    result = linprog(
        -y,
        A_ub=np.vstack([X.T, -X.T]),
        b_ub=np.full(2 * X.shape[1], alpha),
        A_eq=np.full((1, len(y)), float(fit_intercept)),
        b_eq=[0],
        bounds=np.outer(shares, [quantile - 1, quantile]),
    )
    return -result.fun
