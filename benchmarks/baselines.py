"""The strongest exact local regression that NumPy alone allows."""

import numpy as np

TILE = 64


def tiled_numpy(X, y, bandwidth):
    """The Gaussian local linear fit at every row: two matrix products and a solve for each tile."""
    Z = (X - X.mean(axis=0)) / bandwidth
    terms = np.column_stack([np.ones(len(Z)), Z])
    count = terms.shape[1]
    left, right = np.triu_indices(count)
    features = np.column_stack([terms[:, left] * terms[:, right], terms * y[:, None]])
    half_squares = -0.5 * (Z * Z).sum(axis=1)
    rows = np.vstack([terms.T, half_squares])
    queries = np.column_stack([half_squares, Z, np.ones(len(Z))])
    moments, buffer = np.empty_like(features), np.empty((TILE, len(Z)))
    for start in range(0, len(Z), TILE):
        tile = queries[start : start + TILE]
        weights = np.matmul(tile, rows, out=buffer[: len(tile)])
        np.matmul(np.exp(weights, out=weights), features, out=moments[start : start + TILE])
    gram = np.empty((len(Z), count, count))
    gram[:, left, right] = gram[:, right, left] = moments[:, : len(left)]
    return (np.linalg.solve(gram, moments[:, len(left) :, None])[..., 0] * terms).sum(axis=1)
