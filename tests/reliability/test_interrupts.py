"""Ctrl-C in the long kernels that their own families' tests do not stop."""

import threading

import numpy as np
import pytest

import fastreg
from fastreg._core import factorisations
from tests.helpers import assert_interruptible

JOBS = {
    "LARS": lambda X, Y: fastreg.LassoLars(0).fit(X, Y),
    "multi-task": lambda X, Y: fastreg.lasso_path(X, Y, alphas=1000),
    "quantile": lambda X, Y: fastreg.QuantileRegressor(alpha=1e-3).fit(X, Y[:, 0]),
    "folds": lambda X, Y: fastreg.RidgeCV(cv=1500).fit(X, Y),
    "least squares": lambda X, Y: fastreg.optimize.least_squares(
        lambda w: np.tanh(X @ w) - Y[:, 0], np.ones(X.shape[1])
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c(name):
    X, Y = np.random.default_rng(0).normal(size=(2, 1500, 1400))
    assert_interruptible(lambda: JOBS[name](X, Y[:, :100]))


@pytest.mark.parametrize("name", ["eigh", "svd", "qr", "pivoted_qr", "jacobi_svd"])
def test_a_long_factorisation_leaves_the_caller_free_to_take_ctrl_c(name, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(factorisations, "check_interrupt", interrupt)
    monkeypatch.setattr(factorisations, "_POLL_SECONDS", 0)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        getattr(factorisations, name)(np.random.default_rng(0).normal(size=(610, 610)))
    for thread in set(threading.enumerate()) - before:
        thread.join()
