"""Fits a float32 array of more than 2**31 elements in both orders. It needs about 10 GB."""

import numpy as np

import fastreg

N, P = 21_600_000, 100


def check(order):
    rng = np.random.default_rng(0)
    X = np.empty((N, P), np.float32, order=order)
    rng.random(out=X.ravel("K"), dtype=np.float32)
    # The last rows of the last column lie beyond 2**31 in either order.
    X[-100_000:, -1] += 10
    y = 2.0 * X[:, 0].astype(float) - 3.0 * X[:, -1].astype(float) + 1
    expected = np.r_[2, np.zeros(P - 2), -3]
    for model in fastreg.LinearRegression(), fastreg.Ridge(1e-6), fastreg.Lasso(1e-7):
        error = np.abs(model.fit(X, y).coef_ - expected).max()
        miss = np.abs(model.predict(X) - y).max()
        print(f"{order} order, {model}: coefficients off by {error:.1e}, predictions by {miss:.1e}")
        assert error < 1e-5
        assert miss < 1e-4


if __name__ == "__main__":
    assert N * P > 2**31
    check("C")
    check("F")
