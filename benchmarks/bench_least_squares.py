"""Least squares, ridge, polynomial and quantile regression. Each error is computed here."""

from functools import cache, partial
from importlib import import_module

import numpy as np
import pytest
from scipy import sparse

from benchmarks.designs import correlated, word_counts
from benchmarks.race import Job, race

MODULES = {
    "fastreg": "fastreg",
    "scikit-learn": "sklearn.linear_model",
    "intelex": "sklearnex.linear_model",
}


def design(n, p, order="C"):
    return partial(correlated, n, p, 0.6, min(p, 100), order=order)


@cache
def estimator_class(library, name):
    load = pytest.importorskip if library == "intelex" else import_module
    return getattr(load(MODULES[library]), name)


def fitters(name, *peers, **parameters):
    def fit(library, X, y):
        return estimator_class(library, name)(**parameters).fit(X, y)

    return {library: partial(fit, library) for library in ("fastreg", "scikit-learn", *peers)}


def gradient_error(model, X, y):
    """The gradient of the objective, over its size at zero."""
    if isinstance(model, np.ndarray):
        return 0.0  # X'X is only a yardstick
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0))
    residuals = y - X @ model.coef_ - model.intercept_
    gradient = np.append(X.T @ residuals - alpha * model.coef_, residuals.sum())
    return np.linalg.norm(gradient) / np.linalg.norm(X.T @ (y - y.mean()))


def certified_error(model, X, y):
    """|gradient| / alpha bounds the distance to the ridge solution; here over |coef|."""
    residuals = y - X @ model.coef_
    gradient = X.T @ (residuals - residuals.mean()) - model.alpha * model.coef_
    return np.linalg.norm(gradient) / model.alpha / np.linalg.norm(model.coef_)


def fit_jobs():
    for name, speed_up in (("LinearRegression", 10), ("Ridge", 3)):
        for order in "CF":
            for n, p in ((1_000_000, 20), (200_000, 100)):
                yield Job(
                    f"{name} {n:,} x {p} {order}",
                    design(n, p, order),
                    fitters(name, "intelex"),
                    gradient_error,
                    1e-12,
                    {"scikit-learn": speed_up, "intelex": 2},
                    memory=True,
                )
            yield Job(
                f"{name} 20,000 x 1,000 {order}",
                design(20_000, 1000, order),
                {**fitters(name), "X.T @ X": lambda X, y: X.T @ X},
                gradient_error,
                1e-12,
                {"X.T @ X": round(1 / 1.2, 3)},
            )
        yield Job(
            f"{name} 100 x 5", design(100, 5), fitters(name), gradient_error, 1e-12,
            {"scikit-learn": 10},
        )  # fmt: skip
    for layout in ("csr", "csc"):
        yield Job(
            f"Ridge sparse {layout}", partial(word_counts, layout=layout), fitters("Ridge"),
            certified_error, 1e-8, {"scikit-learn": 2},
        )  # fmt: skip


def fitted_models():
    X, y = design(100, 5)()
    return {library: fit(X, y) for library, fit in fitters("LinearRegression").items()}, X, y


def prediction_error(predictions, _, X, y):
    ones = np.c_[np.ones(len(y)), X]
    return np.abs(predictions - ones @ np.linalg.lstsq(ones, y)[0]).max()


def predict(library, models, X, y):
    return models[library].predict(X)


def held_out_score(alpha, cv, X, y):
    """By the normal equations, or their dual for wide X."""

    def smoother(train, test):
        mean = X[train].mean(axis=0)
        A, B = X[train] - mean, X[test] - mean
        if len(A) > A.shape[1]:
            return B @ np.linalg.inv(A.T @ A + alpha * np.eye(A.shape[1])), A
        return B @ A.T, np.linalg.inv(A @ A.T + alpha * np.eye(len(A)))

    rows = np.arange(len(y))
    scores = []
    for test in np.array_split(rows, cv or 1):
        train = np.setdiff1d(rows, test) if cv else rows
        left, right = smoother(train, test)  # it is left @ right.T
        errors = y[test] - y[train].mean() - left @ (right.T @ (y[train] - y[train].mean()))
        if cv is None:
            return -np.mean((errors / (1 - 1 / len(y) - (left * right).sum(axis=1))) ** 2)
        scores.append(1 - np.mean(errors**2) / y[test].var())
    return np.mean(scores)


def selection_error(model, X, y):
    """The error of the best score, by how much a neighbouring alpha beats it, and the gradient."""
    chosen = np.flatnonzero(model.alphas == model.alpha_)[0]
    nearby = model.alphas[max(chosen - 1, 0) : chosen + 2]
    best = max(held_out_score(alpha, model.cv, X, y) for alpha in nearby)
    return max(abs(model.best_score_ - best) / max(abs(best), 1), gradient_error(model, X, y))


def selection_jobs():
    for (n, p), leave_one_out in (((20_000, 200), 30), ((500, 20_000), 3)):
        for cv, count, speed_up in ((None, 100, leave_one_out), (5, 20, 50)):
            for order in "CF":
                yield Job(
                    f"RidgeCV cv={cv} {n:,} x {p:,} {order}",
                    design(n, p, order),
                    fitters("RidgeCV", alphas=np.logspace(0, 6, count), cv=cv),
                    selection_error,
                    1e-9,
                    {"scikit-learn": speed_up},
                )


def noisy_sine():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2 * np.pi, 2 * np.pi, 1_000_000)
    return x, np.sin(x) + rng.normal(0, 0.2, len(x))


def fit_polynomial(x, y):
    model = estimator_class("fastreg", "PolynomialRegression")(9).fit(x, y)
    return np.append(model.intercept_, model.coef_)[::-1]


def polynomial_error(coef, x, y):
    """The largest mean product of the residuals with a Chebyshev polynomial."""
    basis = np.polynomial.chebyshev.chebvander(x / np.abs(x).max(), 9)
    return np.abs((y - np.polyval(coef, x)) @ basis).max() / len(x)


def our_standard_errors(X, y):
    summary = estimator_class("fastreg", "LinearRegression")().fit(X, y).summary()
    str(summary)
    return summary.std_err


def statsmodels_standard_errors(X, y):
    sm = import_module("statsmodels.api")
    result = sm.OLS(y, sm.add_constant(X)).fit()
    str(result.summary())
    return result.bse


def standard_error_error(std_err, X, y):
    r = np.linalg.qr(np.c_[np.ones(len(y)), X, y], mode="r")
    sigma = abs(r[-1, -1]) / np.sqrt(len(y) - len(r) + 1)
    return np.abs(std_err / (sigma * np.linalg.norm(np.linalg.inv(r[:-1, :-1]), axis=1)) - 1).max()


def fit_median(library, X, y):
    model = estimator_class(library, "QuantileRegressor")(alpha=0).fit(X, y)
    return np.append(model.intercept_, model.coef_)


def statsmodels_median(X, y):
    sm = import_module("statsmodels.api")
    return sm.QuantReg(y, sm.add_constant(X)).fit(q=0.5).params


def median_error(coef, X, y):
    """The relative excess of the absolute loss over the optimum of the dual linear program."""
    ones = np.c_[np.ones(len(y)), X]
    dual = import_module("scipy.optimize").linprog(
        -y, A_eq=sparse.csr_array(ones.T), b_eq=np.zeros(len(coef)), bounds=(-1, 1)
    )
    return abs(np.abs(y - ones @ coef).sum() / -dual.fun - 1)


JOBS = [
    *fit_jobs(),
    Job(
        "predict 100 x 5",
        fitted_models,
        {library: partial(predict, library) for library in ("fastreg", "scikit-learn")},
        prediction_error,
        1e-12,
        {"scikit-learn": 10},
    ),
    *selection_jobs(),
    Job(
        "PolynomialRegression degree 9, 1,000,000 points",
        noisy_sine,
        {"fastreg": fit_polynomial, "numpy.polyfit": lambda x, y: np.polyfit(x, y, 9)},
        polynomial_error,
        1e-12,
        {"numpy.polyfit": 5},
    ),
    Job(
        "fit and summary 200,000 x 100",
        design(200_000, 100),
        {"fastreg": our_standard_errors, "statsmodels": statsmodels_standard_errors},
        standard_error_error,
        1e-10,
        {"statsmodels": 50},
    ),
    Job(
        "QuantileRegressor 10,000 x 20",
        design(10_000, 20),
        {
            **{library: partial(fit_median, library) for library in ("fastreg", "scikit-learn")},
            "statsmodels": statsmodels_median,
        },
        median_error,
        1e-11,
        {"statsmodels": 8},
    ),
]

test_least_squares = race(JOBS)
