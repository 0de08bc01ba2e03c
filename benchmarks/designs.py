"""Seeded regression problems shared by the linear benchmarks."""

import numpy as np
from scipy import sparse


def _response(X, columns, rng, signal_to_noise=3.0):
    coef = np.zeros(X.shape[1])
    coef[columns] = rng.standard_normal(len(columns))
    signal = X @ coef
    return signal + rng.standard_normal(X.shape[0]) * signal.std() / signal_to_noise


def correlated(n, p, rho, n_true, *, order="C", seed=0):
    """Uncentred Gaussian columns whose neighbours are correlated by rho."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    X = np.asarray(columns.T + rng.uniform(-2, 2, p), order=order)
    return X, _response(X, rng.choice(p, n_true, replace=False), rng) + 5


def word_counts(n=20_000, p=50_000, per_row=75, *, layout="csr", seed=0):
    """Sparse rows whose columns occur with Zipf's frequencies, as words do."""
    rng = np.random.default_rng(seed)
    frequency = 1 / (np.arange(p) + 10.0)
    columns = rng.choice(p, n * per_row, p=frequency / frequency.sum()).astype(np.int32)
    rows = np.repeat(np.arange(n, dtype=np.int32), per_row)
    X = sparse.coo_matrix((rng.uniform(0.5, 1.5, n * per_row), (rows, columns)), (n, p))
    X = X.asformat(layout)
    return X, _response(X, rng.choice(p // 25, p // 250, replace=False), rng)
