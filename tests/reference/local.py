"""Local regression as a direct sum at one query, in extended precision where there is any."""

from itertools import combinations_with_replacement

import numpy as np

COMPACT = {"tricube": lambda t: (1 - t**3) ** 3, "epanechnikov": lambda t: 1 - t**2}


def shares(X, weights, query, degree, max_extrapolation=np.inf):
    """Each row's share of the fit, and whether the terms were clearly present or clearly absent."""
    weights = weights.astype(np.longdouble) / weights.sum()
    points = np.vstack([X, query]).astype(np.longdouble) - X[weights.argmax()]
    points -= weights @ points[:-1]
    basis, result, clear = [], np.zeros_like(weights), True
    for order in range(degree + 1):
        for factors in combinations_with_replacement(range(X.shape[1]), order):
            term = points[:, list(factors)].prod(axis=1)
            size = weights @ term[:-1] ** 2
            for earlier in 2 * basis:  # orthogonalising twice leaves only rounding
                term = term - earlier * (weights @ (term * earlier)[:-1])
            left = weights @ term[:-1] ** 2
            clear &= size == 0 or (size > 1e-200 and not 1e-20 < left / size < 1e-8)
            if left > 1e-12 * size:
                basis.append(term / np.sqrt(left))
                offset = np.clip(basis[-1][-1], -max_extrapolation, max_extrapolation)
                result += weights * basis[-1][:-1] * offset
    return result.astype(float), clear


def distances(X, query, scale=1.0):
    return np.sqrt((((X.astype(np.longdouble) - query) / scale) ** 2).sum(axis=1))


def compact_weights(distance, radius, kernel="tricube"):
    inside = distance < radius * (1 - 1e-14)
    if not inside.any():
        return 1.0 * (distance <= radius * (1 + 1e-14))
    return np.where(inside, COMPACT[kernel](distance / radius), 0)


def bandwidth_weights(X, query, bandwidth, kernel, terms):
    distance = distances(X, query, bandwidth)
    if kernel == "gaussian":
        exponent = (distance.min() ** 2 - distance**2) / 2
        return np.where(exponent > -650, np.exp(exponent), 0)
    distinct = np.sort(distances(np.unique(X, axis=0), query, bandwidth))
    return compact_weights(distance, max(1, 1.1 * distinct[:terms][-1]), kernel)


def span_weights(X, query, span):
    distance = distances(X, query)
    radius = np.sort(distance)[max(1, int(len(X) * min(span, 1) + 1e-5)) - 1]
    return compact_weights(distance, radius * np.sqrt(max(span, 1)))


def bisquare(residuals, snap=0.0):
    ratio = np.abs(residuals) / (6 * np.median(np.abs(residuals)))
    return np.select([ratio <= snap, ratio > 1 - snap], [1, 0], (1 - ratio**2) ** 2)
