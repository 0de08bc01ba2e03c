"""Runs every script in examples/, and checks the numbers that it is there to show."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).parents[1] / "examples"
SHOWN = {
    "analysis_decay_image": lambda v: (
        v["fits"].success.sum() == 4095 and 0.93 < v["covered"] < 0.97
    ),
    "analysis_feature_selection": lambda v: (
        {"age", "bmi"} < set(v["selected"]) < set(v["X"].iloc[:, :10])
    ),
    "analysis_smoothing": lambda v: 5 < v["swing"] < 7,
    "bias_and_variance": lambda v: max(np.diff(v["biases"])) < 0 < min(np.diff(v["variances"])),
    "collinearity_and_outliers": lambda v: (
        np.allclose(v["ridge"].coef_, 1, atol=0.1) and abs(v["absolute"].coef_[0] - 2) < 0.2
    ),
    "dfp": lambda v: (np.diff(v["result"].allfuns) < 0).all() and v["result"].fun < 1e-12,
    "lasso_line": lambda v: 0 < v["model"].coef_[1] < v["by_grid"].coef_[1],
    "line_and_plane": lambda v: abs(v["price"] - 8635.02659574) < 1e-8,
    "local_bandwidth": lambda v: v["squares"][1] > v["squares"][0.01] > v["squares"][0.003],
    "newton": lambda v: np.allclose(v["extrema"] / np.pi, [0.5, 1.5, 2.5, 3.5]),
    "nonlinear_least_squares": lambda v: (
        np.allclose(v["parabola"], [2.0660714, 2.5975, 4.69])
        and np.isinf(v["wave_errors"]).tolist() == [False, False, True, True]
    ),
    "polynomial": lambda v: np.allclose(v["model"].coef_[::-1], np.polyfit(v["x"], v["y"], 9)[:-1]),
    "ridge_three_ways": lambda v: np.allclose(np.loadtxt("weights.txt"), v["result"].x),
    "ridge_trace": lambda v: v["model"].alpha_ == 0.1,
}


@pytest.fixture
def run(monkeypatch, shown_figures):
    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        assert shown_figures == [plt.gcf()]
        return variables

    return run


@pytest.mark.parametrize("name", sorted(script.stem for script in EXAMPLES.glob("*.py")))
def test_example(run, name):
    assert SHOWN[name](run(name))


def test_local_bandwidth_on_the_textbook_file(run, reference_data):
    squares = run("local_bandwidth", reference_data / "textbook/ex0.txt")["squares"]
    assert_allclose(list(squares.values()), [1.3549611527, 0.1488294894, 0.0686598293], atol=1e-10)


def test_lasso_line_on_the_textbook_file(run, reference_data):
    model = run("lasso_line", reference_data / "textbook/ex0.txt")["model"]
    assert_allclose(model.coef_[1], 1.52826579, atol=5e-9)


def test_ridge_three_ways_on_the_textbook_file(run, reference_data):
    variables = run("ridge_three_ways", reference_data / "textbook/ridge.txt")
    for weights in variables["weights"].values():
        assert_allclose(weights, [11.5274696409, 1.9657311811, 5.1943747811], rtol=1e-6)
    losses = variables["losses"]
    assert_allclose([losses[0], losses[-1]], [5165.19383125, 76.68074448], rtol=1e-8)
