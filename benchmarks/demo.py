"""Three solvers on generated data, each beside a familiar peer. Run it with `make demo`."""

import time

import numpy as np
import scipy.optimize
import sklearn.linear_model

import fastreg
from benchmarks.baselines import tiled_numpy
from benchmarks.designs import correlated


def compare(title, describe, **contenders):
    print(f"\n{title}")
    seconds = {}
    for name, run in contenders.items():
        time.sleep(0.2)  # the last contender's BLAS threads are still spinning
        for _ in range(2):
            started = time.perf_counter()
            result = run()
            seconds[name] = time.perf_counter() - started
        ratio = seconds[name] / seconds["fastreg"]
        print(f"  {name:<13}{1e3 * seconds[name]:8.1f} ms {ratio:6.1f}x   {describe(result)}")


def lasso():
    X, y = correlated(500, 10_000, 0.6, 100)
    alpha = np.abs((y - y.mean()) @ X).max() / len(y) / 100
    compare(
        "Lasso, 500 rows x 10,000 features",
        lambda model: f"{np.count_nonzero(model.coef_)} features, gap {model.dual_gap_:.0e}",
        fastreg=lambda: fastreg.Lasso(alpha).fit(X, y),
        **{"scikit-learn": lambda: sklearn.linear_model.Lasso(alpha, max_iter=10**5).fit(X, y)},
    )


def local_regression():
    rng = np.random.default_rng(0)
    X = rng.random((10_000, 3))
    y = np.sin(6 * X.sum(axis=1)) + rng.normal(0, 0.3, len(X))
    compare(
        "Locally weighted regression, 10,000 points in 3 dimensions",
        lambda fit: f"residual sum of squares {np.sum((y - fit) ** 2):.8f}",
        fastreg=lambda: fastreg.LocallyWeightedRegression(0.1).fit(X, y).predict(X),
        NumPy=lambda: tiled_numpy(X, y, 0.1),
    )


def lbfgs():
    def rosenbrock(x):
        across, along = x[1::2] - x[::2] ** 2, 1 - x[::2]
        gradient = np.column_stack([-400 * x[::2] * across - 2 * along, 200 * across])
        return np.sum(100 * across**2 + along**2), gradient.ravel()

    start = np.tile([-1.2, 1], 5000) + np.random.default_rng(0).normal(0, 0.1, 10_000)
    options = {"method": "L-BFGS-B", "jac": True, "options": {"gtol": 1e-6, "ftol": 0}}
    compare(
        "L-BFGS, Rosenbrock's function of 10,000 variables",
        lambda result: f"value {result.fun:.0e} after {result.nfev} evaluations",
        fastreg=lambda: fastreg.optimize.minimize(rosenbrock, start, **options),
        SciPy=lambda: scipy.optimize.minimize(rosenbrock, start, **options),
    )


if __name__ == "__main__":
    fastreg.show_config()
    lasso()
    local_regression()
    lbfgs()
