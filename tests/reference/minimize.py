"""Descent directions and Armijo's search, straight from their formulas."""

import numpy as np


def armijo_step(f, x, d, shrink, sigma):
    value, gradient = f(x)
    step = 1.0
    while f(x + step * d)[0] > value + sigma * step * gradient @ d:
        step *= shrink
    return step


def two_loop(gradient, pairs):
    q, factors = gradient.copy(), []
    for s, y in reversed(pairs):
        factors.append(s @ q / (y @ s))
        q -= factors[-1] * y
    s, y = pairs[-1]
    q *= s @ y / (y @ y)
    for (s, y), a in zip(pairs, reversed(factors), strict=True):
        q += (a - y @ q / (y @ s)) * s
    return q


def bfgs_update(H, s, y):
    B = np.linalg.inv(H)
    return np.linalg.inv(B - np.outer(B @ s, B @ s) / (s @ B @ s) + np.outer(y, y) / (y @ s))


def dfp_update(H, s, y):
    return H - np.outer(H @ y, H @ y) / (y @ H @ y) + np.outer(s, s) / (s @ y)


def inverse_hessian(update, pairs):
    s, y = pairs[0]
    H = np.eye(len(s)) * (s @ y) / (y @ y)
    for s, y in pairs:
        H = update(H * max(1, s @ y / (y @ H @ y)), s, y)
    return H


def direction(method, gradient, pairs, memory):
    pairs = [(s, y) for s, y in pairs if s @ y > 0]
    if method == "L-BFGS":
        return -two_loop(gradient, pairs[-memory:])
    if method == "gradient-descent":
        s, y = pairs[-1]
        return -gradient * (s @ y) / (y @ y)
    return -inverse_hessian(bfgs_update if method == "BFGS" else dfp_update, pairs) @ gradient
