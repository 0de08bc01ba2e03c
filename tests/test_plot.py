import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fastreg
from fastreg import plot
from fastreg.optimize import minimize

pytestmark = pytest.mark.usefixtures("shown_figures")
NOT_MATHEMATICS = r"_cost in $\oops{ and $"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.random((60, 3))
    return X, X @ [1, 2, 0] + rng.normal(0, 0.1, 60)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_fit_draws_the_predictions_and_their_band(data, frame):
    X, y = frame({"one": np.ones(60), NOT_MATHEMATICS: data[0][:, 0]}), data[1]
    model = fastreg.LinearRegression().fit(X, y)
    _, given = plt.subplots()
    assert plot.fit(model, X, y, ax=given) is given
    x, curve = given.lines[0].get_data()
    queries = frame({"one": np.ones(len(x)), NOT_MATHEMATICS: x})
    assert_allclose(curve, model.predict(queries))
    band = given.collections[1].get_paths()[0].vertices[:, 1]
    assert_allclose(band.max(), model.predict_interval(queries)[1].max())
    assert given.get_xlabel() == NOT_MATHEMATICS
    plt.show()


def test_fit_draws_a_surface_for_two_predictors_and_refuses_more(data):
    X, y = data
    model = fastreg.Loess().fit(X[:, :2], y)
    assert plot.fit(model, X[:, :2], y).name == "3d"
    with pytest.raises(ValueError, match="projection='3d'"):
        plot.fit(model, X[:, :2], y, ax=plt.subplots()[1])
    with pytest.raises(ValueError, match="one or two predictors"):
        plot.fit(model, X, y)


def test_path_names_the_largest_coefficients_as_written(data):
    alphas, coefs, _ = fastreg.lasso_path(*data)
    ax = plot.path(alphas, coefs, names=["a", NOT_MATHEMATICS, "c"])
    assert ax.get_legend().get_texts()[0].get_text() == NOT_MATHEMATICS
    assert_allclose(ax.lines[0].get_ydata(), coefs[1])
    plt.show()
    with pytest.raises(ValueError, match="coefs must have shape"):
        plot.path(alphas, coefs.T)


@pytest.mark.parametrize(
    "model",
    [
        fastreg.LassoCV(),
        fastreg.ElasticNetCV(l1_ratio=[0.1, 0.9]),
        fastreg.LassoLarsCV(),
        fastreg.RidgeCV(np.logspace(-4, 2, 9), store_cv_results=True),
        fastreg.LocallyWeightedRegression(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_cv_marks_the_lowest_point_of_the_curve(data, model):
    curve, marker = plot.cv(model.fit(*data)).lines
    assert_allclose(curve.get_xdata()[curve.get_ydata().argmin()], marker.get_xdata()[0])


def test_cv_says_what_a_model_must_keep(data):
    with pytest.raises(ValueError, match="store_cv_results=True"):
        plot.cv(fastreg.RidgeCV().fit(*data))


def test_convergence_draws_values_or_the_path():
    def bowl(x):
        return x[0] ** 2 + 9 * x[1] ** 2

    result = minimize(bowl, [1, 1], options={"return_all": True})
    assert_allclose(plot.convergence(result).lines[0].get_ydata(), result.allfuns)
    assert_allclose(plot.convergence(result, bowl).lines[0].get_xydata(), result.allvecs)
    with pytest.raises(ValueError, match="return_all"):
        plot.convergence(minimize(bowl, [1, 1]))
