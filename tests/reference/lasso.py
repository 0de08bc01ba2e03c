"""The elastic net from its formulas."""

import numpy as np


def centred(X, y, weights=None, fit_intercept=True):
    """Rows scaled so that the loss is |b - A w|^2 / 2."""
    weights = np.ones(len(y)) if weights is None else weights
    X, y = np.asarray(X, float), np.asarray(y, float)
    if fit_intercept:
        X, y = X - np.average(X, 0, weights), y - np.average(y, 0, weights)
    scale = np.sqrt(weights / weights.sum())
    return scale[:, None] * X, (y.T * scale).T


def coordinate_descent(A, b, l1, l2=0.0, positive=False, sweeps=20_000):
    """Minimise |b - A w|^2 / 2 + sum(l1 |w| + l2 w^2 / 2)."""
    p = A.shape[1]
    l1, l2, w, r = np.broadcast_to(l1, p), np.broadcast_to(l2, p), np.zeros(p), b.copy()
    for _ in range(sweeps):
        before = w.copy()
        for j, column in enumerate(A.T):
            r += column * w[j]
            z = column @ r
            excess = max((z if positive else abs(z)) - l1[j], 0)
            w[j] = excess and np.sign(z) * excess / (column @ column + l2[j])
            r -= column * w[j]
        if np.abs(w - before).max() <= 1e-14 * np.abs(w).max():
            break
    return w


def optimality_error(A, b, w, l1, l2=0.0, positive=False):
    """The largest violation of an optimality condition, relative to its column and to b."""
    c = A.T @ (b - A @ w) - l2 * w
    at_zero = np.maximum((c if positive else np.abs(c)) - l1, 0)
    violation = np.where(w == 0, at_zero, np.abs(c - l1 * np.sign(w)))
    size = np.linalg.norm(A, axis=0) * np.linalg.norm(b)
    return np.max(violation / np.where(size > 0, size, 1))


def duality_gap(A, b, w, l1, l2=0.0):
    """Primal minus dual, over |b|^2. With several targets, w has a row per feature."""
    b, w = b.reshape(len(b), -1), w.reshape(len(w), -1)
    r = b - A @ w
    rss = np.sum(r * r) + l2 * np.sum(w * w)
    scale = l1 / max(np.linalg.norm(A.T @ r - l2 * w, axis=1).max(), l1)
    primal = rss / 2 + l1 * np.linalg.norm(w, axis=1).sum()
    dual = scale * np.sum(r * b) - scale**2 * rss / 2
    return (primal - dual) / np.sum(b * b)


def least_angle(A, b):
    """The knots and coefficients of least angle regression, for a design without ties."""
    w, c = np.zeros(A.shape[1]), A.T @ b
    active, knots, path = [np.abs(c).argmax()], [np.abs(c).max()], [w.copy()]
    while knots[-1] > 0:
        direction = np.linalg.solve(A[:, active].T @ A[:, active], np.sign(c[active]))
        rate = A.T @ A[:, active] @ direction
        events = [
            ((knots[-1] - sign * c[j]) / (1 - sign * rate[j]), j)
            for j in set(range(len(w))) - set(active)
            for sign in (1, -1)
            if sign * rate[j] < 1
        ]
        step, entering = min([*events, (knots[-1], 0)])
        w[active] += step * direction
        c = A.T @ (b - A @ w)
        active.append(entering)
        knots.append(knots[-1] - step)
        path.append(w.copy())
    return np.array(knots), np.transpose(path)
