"""The lasso family. An error is the duality gap over |y - mean|^2, computed here."""

import os
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.linear_model
from scipy import sparse

import fastreg
from benchmarks.designs import correlated, word_counts
from benchmarks.race import FASTEST, Job, race

MANY = 100_000  # iterations, so that only the tolerance stops a peer


def real_data(name, response):
    table = pd.read_csv(Path(os.environ["FASTREG_REFERENCE_DATA"], "real", name))
    table = table.select_dtypes("number").dropna().drop(columns="Unnamed: 0", errors="ignore")
    y = table.pop(table.columns[response]).to_numpy(float)
    return np.ascontiguousarray((table - table.mean()) / table.std()), y


DESIGNS = {
    "wide": partial(correlated, 500, 10_000, 0.6, 100),
    "square": partial(correlated, 2000, 2000, 0.9, 200),
    "tall": partial(correlated, 20_000, 500, 0.9, 100),
    "sparse": word_counts,
    "wide F": partial(correlated, 500, 10_000, 0.6, 100, order="F"),
    "square F": partial(correlated, 2000, 2000, 0.9, 200, order="F"),
    "tall F": partial(correlated, 20_000, 500, 0.9, 100, order="F"),
    "sparse CSC": partial(word_counts, layout="csc"),
}
if os.environ.get("FASTREG_REFERENCE_DATA"):
    DESIGNS["eye data"] = partial(real_data, "eyedata.csv", -1)
    DESIGNS["gasoline spectra"] = partial(real_data, "gasoline_nir.csv", 0)
    DESIGNS["California housing"] = partial(real_data, "california_housing.csv", -1)
FOR_PATHS = [name for name in DESIGNS if not name.endswith((" F", " CSC"))]


def gap(X, y, w, alpha, centre=True):
    r, y = y - X @ w, y - y.mean() * centre
    r -= r.mean() * centre
    l1 = alpha * len(y)
    scale = l1 / max(np.abs(X.T @ r).max(), l1)
    return ((1 + scale**2) * (r @ r) / 2 + l1 * np.abs(w).sum() - scale * (r @ y)) / (y @ y)


def largest_alpha(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


def one_fit(name, tol, target):
    def data():
        X, y = DESIGNS[name]()
        return X, y, largest_alpha(X, y) / 100

    def fit(module, X, y, alpha, **options):
        return import_module(module).Lasso(alpha, tol=tol, **options).fit(X, y).coef_

    def skglm_at(slope_tol, X, y, alpha):
        """It is ten times slower on uncentred columns, so dense ones are centred for it."""
        model = import_module("skglm").Lasso(alpha, tol=slope_tol * alpha)
        if not sparse.issparse(X):
            X, y = np.subtract(X, X.mean(axis=0), order="F"), y - y.mean()
            model.fit_intercept = False
        return model.fit(X, y).coef_

    @cache
    def skglm_tol():
        """skglm stops on slopes, so it gets the loosest tolerance that reaches the gap."""
        X, y, alpha = data()
        ladder = tol * 10.0 ** np.arange(3, -1.1, -0.5)
        return next((t for t in ladder if gap(X, y, skglm_at(t, X, y, alpha), alpha) <= tol), tol)

    return Job(
        f"Lasso, {name}, gap {tol:.0e}",
        data,
        {
            "fastreg": partial(fit, "fastreg"),
            "scikit-learn": partial(fit, "sklearn.linear_model", max_iter=MANY),
            "celer": partial(fit, "celer"),
            "skglm": lambda *data: skglm_at(skglm_tol(), *data),
        },
        lambda w, X, y, alpha: gap(X, y, w, alpha),
        tol,
        {FASTEST: target},
    )


def path(name):
    def data():
        X, y = DESIGNS[name]()
        X, y = X if sparse.issparse(X) else X - X.mean(axis=0), y - y.mean()
        return X, y, largest_alpha(X, y) * np.geomspace(1, 0.01, 100)

    def trace(module, X, y, alphas):
        return module.lasso_path(X, y, alphas=alphas, tol=1e-6, max_iter=MANY)[1]

    def celer(X, y, alphas):
        return import_module("celer").celer_path(X, y, "lasso", alphas=alphas, tol=1e-6)[1]

    return Job(
        f"lasso_path, {name}, 100 alphas",
        data,
        {
            "fastreg": partial(trace, fastreg),
            "scikit-learn": partial(trace, sklearn.linear_model),
            "celer": celer,
        },
        lambda W, X, y, alphas: max(map(partial(gap, X, y, centre=False), W.T, alphas)),
        1e-6,
        {FASTEST: 3 if name == "tall" else 5},
    )


def cross_validation(title, data, kind, target, **options):
    def fit(module, X, y):
        return getattr(module, kind)(cv=5, **options).fit(X, y)

    return Job(
        f"{kind}, {title}, 5 folds",
        data,
        {"fastreg": partial(fit, fastreg), "scikit-learn": partial(fit, sklearn.linear_model)},
        lambda model, X, y: gap(X, y, model.coef_, model.alpha_),
        1e-4,
        {"scikit-learn": target},
        memory=True,
    )


test_lasso = race(
    [one_fit(name, tol, target) for name in DESIGNS for tol, target in [(1e-4, 2), (1e-8, 3)]]
    + [path(name) for name in FOR_PATHS]
    + [
        cross_validation(name, DESIGNS[name], "LassoCV", 200 if name == "sparse" else 10, eps=0.01)
        for name in FOR_PATHS
    ]
    + [
        cross_validation(f"{n} x {p}", partial(correlated, n, p, 0.6, 30), "LassoLarsCV", 5)
        for n, p in [(2000, 300), (200, 3000)]
    ]
)
