"""Every estimator, set up for data whose X and y are in the given units."""

import numpy as np

import fastreg

BY_NAME = {
    "LinearRegression": lambda x, y: fastreg.LinearRegression(),
    "Ridge": lambda x, y: fastreg.Ridge(x * x),
    "Ridge by L-BFGS": lambda x, y: fastreg.Ridge(x * x, solver="lbfgs"),
    "RidgeCV": lambda x, y: fastreg.RidgeCV(x * x * np.array([0.1, 3, 90])),
    "RidgeCV by folds": lambda x, y: fastreg.RidgeCV(x * x * np.array([0.1, 3, 90]), cv=2),
    "PolynomialRegression": lambda x, y: fastreg.PolynomialRegression(1),
    "QuantileRegressor": lambda x, y: fastreg.QuantileRegressor(quantile=0.41, alpha=0.013 * x),
    "Lasso": lambda x, y: fastreg.Lasso(0.1 * x * y),
    "LassoCV": lambda x, y: fastreg.LassoCV(alphas=5, cv=2),
    "ElasticNet": lambda x, y: fastreg.ElasticNet(0.1, l1_ratio=0, standardize=True),
    "ElasticNetCV": lambda x, y: fastreg.ElasticNetCV(l1_ratio=1, alphas=5, cv=2, positive=True),
    "LassoLars": lambda x, y: fastreg.LassoLars(0.1 * x * y),
    "LassoLarsCV": lambda x, y: fastreg.LassoLarsCV(cv=2),
    "LocallyWeightedRegression": lambda x, y: fastreg.LocallyWeightedRegression(2 * x),
    "chosen bandwidth": lambda x, y: fastreg.LocallyWeightedRegression(),
    "Loess": lambda x, y: fastreg.Loess(degree=1),
}
_MOST_COLUMNS = {
    "PolynomialRegression": 1,
    "LocallyWeightedRegression": 3,
    "chosen bandwidth": 2,
    "Loess": 2,
}


def problem(name, n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, min(p, _MOST_COLUMNS.get(name, p))))
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n)


def predictions(name, X, y, x_unit=1.0, y_unit=1.0):
    return BY_NAME[name](x_unit, y_unit).fit(X, y).predict(X)
