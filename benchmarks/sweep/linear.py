"""Draws for the linear models."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import sklearn.datasets
from scipy import sparse
from sklearn.linear_model import Ridge

import fastreg
from benchmarks.designs import correlated, word_counts
from benchmarks.sweep.case import Case, log_uniform, pick

FORMS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "float32": lambda X: X.astype(np.float32),
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
}
SKLEARN = {"scikit-learn": "sklearn.linear_model"}
INTELEX = {"intelex": "sklearnex.linear_model"} if find_spec("sklearnex") else {}


@dataclass
class Data:
    description: str
    given: object  # X as the user holds it
    X: object  # the same values in float64
    y: np.ndarray
    weights: np.ndarray | None

    @property
    def arguments(self):
        return (self.given, self.y) + (() if self.weights is None else (self.weights,))

    def mean(self, values):
        return np.average(values, axis=0, weights=self.weights).sum()

    @property
    def largest_alpha(self):
        return np.abs(self.X.T @ (self.y - self.y.mean(axis=0))).max() / len(self.y)

    def residuals(self, model):
        fit = self.X @ np.asarray(model.coef_, float).T + model.intercept_
        return self.y - fit


def draw_data(rng, most, *, widest=3000, allow=("sparse", "weights", "targets"), tall=False):
    """Up to `most` values."""
    seed, kind = rng.integers(1 << 30), pick(rng, *FORMS, "C", "real", "sparse")
    size = log_uniform(rng, 200, most)
    p = log_uniform(rng, 2, min(widest, (size / 5) ** 0.5 if tall else size / 30))
    n = size // p
    if kind == "sparse" and "sparse" in allow and n > 60:
        X, y = word_counts(
            min(n, 5000), max(3 * p, 250), 12, layout=pick(rng, "csr", "csc"), seed=seed
        )
        given = X
    elif kind == "real":
        load = pick(
            rng,
            sklearn.datasets.load_diabetes,
            sklearn.datasets.load_breast_cancer,
            sklearn.datasets.load_digits,
        )
        X, y = load(return_X_y=True)
        given, y, kind = X, y.astype(float), load.__name__[5:]
    else:
        kind, rho = kind if kind in FORMS else "C", pick(rng, 0.0, 0.6, 0.95)
        X, y = correlated(n, p, rho, log_uniform(rng, 1, min(p, 100)), seed=seed)
        given, kind = FORMS[kind](X), f"{kind}, rho {rho}"
        X = np.asarray(given, float)
    weights = rng.uniform(0.2, 2, len(y)) if "weights" in allow and rng.random() < 0.25 else None
    if "targets" in allow and rng.random() < 0.2:
        y = y[:, None] + rng.normal(0, y.std(), (len(y), pick(rng, 3, 10)))
    notes = (
        [kind] + ["weighted"] * (weights is not None) + [f"{y.shape[-1]} targets"] * (y.ndim - 1)
    )
    return Data(f"{X.shape[0]} x {X.shape[1]}, {', '.join(notes)}", given, X, y, weights)


def estimators(name, data, loss, peers=SKLEARN, slack=1e-5, **options):
    def fit(module):
        return getattr(import_module(module), name)(**options).fit(*data.arguments)

    modules = {"fastreg": "fastreg", **peers}
    contenders = {label: partial(fit, module) for label, module in modules.items()}
    shown = "".join(f", {key}={value:.2g}" for key, value in options.items() if np.isscalar(value))
    scale = data.mean((data.y - data.y.mean(axis=0)) ** 2)
    return Case(f"{name} {data.description}{shown}", contenders, lambda m: loss(m) / scale, slack)


def ridge_loss(data, alpha, model):
    total = len(data.y) if data.weights is None else data.weights.sum()
    return data.mean(data.residuals(model) ** 2) + alpha * np.sum(model.coef_**2) / total


def elastic_loss(data, alpha, ratio, model):
    penalty = 2 * ratio * np.abs(model.coef_).sum() + (1 - ratio) * np.sum(model.coef_**2)
    return data.mean(data.residuals(model) ** 2) + alpha * penalty


def least_squares(rng):
    data, alpha = draw_data(rng, 8e6, widest=1500), pick(rng, 0.0, 0.0, 0.1, 30.0)
    name, options = ("Ridge", {"alpha": alpha}) if alpha else ("LinearRegression", {})
    return estimators(name, data, partial(ridge_loss, data, alpha), SKLEARN | INTELEX, **options)


def non_negative(rng):
    data = draw_data(rng, 1e6, widest=1000, allow=("weights", "targets"))
    alpha = pick(rng, 0.0, 0.0, 30.0)
    name, options = ("Ridge", {"alpha": alpha}) if alpha else ("LinearRegression", {})
    return estimators(name, data, partial(ridge_loss, data, alpha), positive=True, **options)


def ridge_selection(rng):
    data, cv = draw_data(rng, 1e6, widest=1500), pick(rng, {}, {"cv": 5})
    alphas = np.logspace(-1, 4, pick(rng, 3, 10 if cv else 50))
    chosen = fastreg.RidgeCV(alphas, **cv).fit(*data.arguments).alpha_
    return estimators("RidgeCV", data, partial(ridge_loss, data, chosen), alphas=alphas, **cv)


def prediction(rng):
    data = draw_data(rng, 8e6, widest=300, allow=("sparse", "targets"))
    models = {name: fit() for name, fit in estimators("Ridge", data, None).contenders.items()}
    for model in models.values():
        model.coef_, model.intercept_ = models["fastreg"].coef_, models["fastreg"].intercept_
    exact = data.y - data.residuals(models["fastreg"])
    contenders = {name: partial(model.predict, data.given) for name, model in models.items()}
    scale = np.abs(exact).max()
    return Case(
        f"predict {data.description}", contenders, lambda y: np.abs(y - exact).max() / scale, 1e-7
    )


def polynomial(rng):
    n, degree = log_uniform(rng, 30, 1e6), pick(rng, 1, 2, 3, 6, 12)
    x = rng.uniform(-3, 3, n)
    y = np.sin(x) + rng.normal(0, 0.2, n)

    def ours():
        model = fastreg.PolynomialRegression(degree).fit(x, y)
        return model.intercept_, model.coef_

    def loss(result):
        coef = np.append(*result)[::-1] if isinstance(result, tuple) else result
        return np.mean((np.polyval(coef, x) - y) ** 2)

    contenders = {"fastreg": ours, "numpy.polyfit": lambda: np.polyfit(x, y, degree)}
    return Case(f"PolynomialRegression({degree}) {n}", contenders, loss, 1e-10)


def quantile(rng):
    data = draw_data(rng, 4e4, widest=60, allow=("weights",), tall=True)
    level, alpha = pick(rng, 0.5, 0.5, 0.1, 0.9), pick(rng, 0.0, 0.01)

    def loss(model):
        residuals = data.residuals(model)
        pinball = data.mean(np.maximum(level * residuals, (level - 1) * residuals))
        return (pinball + alpha * np.abs(model.coef_).sum()) * data.y.std()

    return estimators("QuantileRegressor", data, loss, quantile=level, alpha=alpha)


def lasso(rng):
    data, ratio = draw_data(rng, 4e6, widest=20_000), pick(rng, 1.0, 1.0, 0.5)
    alpha = data.largest_alpha * pick(rng, 0.3, 0.05, 0.01)
    loss = partial(elastic_loss, data, alpha, ratio)
    if ratio < 1:
        return estimators("ElasticNet", data, loss, alpha=alpha)
    if data.weights is None and not sparse.issparse(data.X) and rng.random() < 0.25:
        return estimators("LassoLars", data, loss, alpha=alpha)
    plain = data.weights is None and data.y.ndim == 1 and not isinstance(data.given, pd.DataFrame)
    return estimators(
        "Lasso", data, loss, SKLEARN | ({"celer": "celer"} if plain else {}), alpha=alpha
    )


def lasso_selection(rng):
    name = pick(rng, "LassoCV", "LassoCV", "ElasticNetCV", "LassoLarsCV")
    lars = name == "LassoLarsCV"
    data = draw_data(rng, 3e5, allow=() if lars else ("sparse", "weights"))
    options = {} if lars else {"eps": 0.01}
    alpha = getattr(fastreg, name)(**options).fit(*data.arguments).alpha_
    loss = partial(elastic_loss, data, alpha, 0.5 if name == "ElasticNetCV" else 1.0)
    return estimators(name, data, loss, **options)


def ridge_path(rng):
    """scikit-learn shares one decomposition between targets, so it gets a copy of y per alpha."""
    data, alphas = draw_data(rng, 1e6, widest=1500, allow=()), np.logspace(-1, 4, 50)
    copies = np.tile(data.y[:, None], len(alphas))
    contenders = {
        "fastreg": lambda: fastreg.ridge_path(data.given, data.y, alphas)[1],
        "scikit-learn": lambda: Ridge(alphas, solver="svd").fit(data.given, copies).coef_.T,
    }

    def loss(W):
        squares = (copies - data.X @ W).var(axis=0) + alphas * (W * W).sum(axis=0) / len(copies)
        return squares.mean() / data.y.var()

    return Case(f"ridge_path {data.description}", contenders, loss, 1e-5)


def paths(rng):
    name = pick(rng, "lasso_path", "enet_path", "lars_path", "ridge_path")
    if name == "ridge_path":
        return ridge_path(rng)
    data = draw_data(rng, 5e5, allow=() if name == "lars_path" else ("sparse", "targets"))
    X, y = (
        data.X if sparse.issparse(data.X) else data.X - data.X.mean(axis=0),
        data.y - data.y.mean(axis=0),
    )
    alphas, ratio = (
        data.largest_alpha * np.geomspace(1, 0.02, 50),
        0.5 if name == "enet_path" else 1,
    )
    options = {"alphas": alphas}
    if name == "lars_path":
        options = {"method": "lasso", "alpha_min": alphas[-1]}

    def loss(result):
        W = np.atleast_2d(result[1 + (name == "lars_path")][..., -1])
        penalty = 2 * ratio * np.linalg.norm(W, axis=0).sum() + (1 - ratio) * np.sum(W**2)
        squares = np.sum((y.reshape(len(y), -1) - X @ W.T) ** 2)
        return (squares + len(y) * alphas[-1] * penalty) / np.sum(y**2)

    modules = {"fastreg": "fastreg", **SKLEARN}
    contenders = {
        label: partial(getattr(import_module(module), name), X, y, **options)
        for label, module in modules.items()
    }
    return Case(f"{name} {data.description}", contenders, loss, 1e-4)


FAMILIES = {
    "least squares and ridge": least_squares,
    "non-negative least squares": non_negative,
    "RidgeCV": ridge_selection,
    "linear predict": prediction,
    "polynomial": polynomial,
    "quantile": quantile,
    "lasso and elastic net": lasso,
    "lasso cross-validation": lasso_selection,
    "paths": paths,
}
