import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold

import fastreg
from tests.lasso.problems import regression

ALPHAS = np.logspace(-2, 4, 13)
MODELS = [
    fastreg.LinearRegression(),
    fastreg.Ridge(5.0, fit_intercept=False),
    fastreg.Lasso(0.05),
    fastreg.ElasticNet(0.05, positive=True),
    fastreg.RidgeCV(ALPHAS),
    fastreg.RidgeCV(ALPHAS, scoring="r2", fit_intercept=False),
    fastreg.RidgeCV(ALPHAS, scoring="neg_mean_squared_error"),
    fastreg.RidgeCV(ALPHAS, cv=4),
    fastreg.RidgeCV(ALPHAS, cv=4, scoring="neg_mean_squared_error"),
    fastreg.LassoCV(alphas=20, standardize=True),
    fastreg.ElasticNetCV(alphas=20, l1_ratio=[0.3, 0.9], cv=KFold(3)),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@pytest.fixture
def data():
    return regression(303, 14)


def assert_same_fit(model, expected):
    for name in ("coef_", "intercept_", "alpha_", "best_score_", "mse_path_", "n_features_in_"):
        if hasattr(expected, name):
            assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-8, atol=1e-12)


def unknown_lengths(array, chunks):
    return da.from_array(array, chunks)[da.ones(len(array), chunks=chunks, dtype=bool)]


@every_model
@pytest.mark.parametrize("weighted", [False, True])
def test_differently_chunked_arrays_match_memory(model, data, weighted):
    X, y = data
    weights = np.arange(303) % 3 * (np.arange(303) > 60) if weighted else None
    chunked = clone(model).fit(da.from_array(X, (50, 5)), da.from_array(y, 77), weights)
    assert_same_fit(chunked, clone(model).fit(X, y, weights))


@every_model
def test_data_frames_with_empty_partitions(model, data):
    table = pd.DataFrame(data[0]).add_prefix("x").assign(y=data[1], count=np.arange(303))
    frame = dd.from_pandas(table, npartitions=6)
    frame, table = frame[frame["count"] > 70], table[table["count"] > 70]
    chunked = clone(model).fit(frame.drop(columns="y"), frame["y"])
    assert_same_fit(chunked, clone(model).fit(table.drop(columns="y"), table["y"]))
    assert chunked.feature_names_in_[-1] == "count"
    predictions = chunked.predict(frame.drop(columns="y")).compute()
    assert_allclose(predictions, chunked.predict(table.drop(columns="y")))
    with pytest.raises(ValueError, match="feature names"):
        chunked.predict(frame)


@pytest.mark.parametrize("y_chunks", [110, 120, 40])
def test_unknown_lengths_that_may_not_pair_up(data, y_chunks):
    X, y = data
    model = fastreg.RidgeCV(ALPHAS).fit(unknown_lengths(X, 110), unknown_lengths(y, y_chunks))
    assert_same_fit(model, fastreg.RidgeCV(ALPHAS).fit(X, y))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(unknown_lengths(X, 110), unknown_lengths(y[1:], y_chunks))


@pytest.mark.parametrize("n", [12, 303])
def test_leave_one_out_with_rows_that_alone_set_a_coefficient(data, n):
    X, Y = np.hstack([data[0][:n], np.eye(n)[:, [2, n - 1]]]), np.c_[data[1], data[1] ** 2][:n]
    model = fastreg.RidgeCV([1e-12, 1e-11], alpha_per_target=True)
    chunked = clone(model).fit(da.from_array(X, (n // 3, -1)), Y)
    assert_allclose(chunked.best_score_, model.fit(X, Y).best_score_, rtol=1e-8)


def test_partial_fit_continues_from_dask(data):
    X, y = data
    model = fastreg.LinearRegression().fit(da.from_array(X[:200], 64), y[:200])
    assert b"fastreg." not in pickle.dumps(model)
    expected = fastreg.LinearRegression().fit(X, y).summary()
    assert_allclose(model.partial_fit(X[200:], y[200:]).summary().t_values, expected.t_values)


@pytest.mark.parametrize(
    "name", [name for name in fastreg.__all__ if isinstance(getattr(fastreg, name), type)]
)
def test_predict_is_lazy_and_score_matches(name, data):
    X, y = data[0][:, :1], data[1]
    visited = []
    rows = da.from_array(X, 100).map_blocks(lambda block: visited.append(1) or block, meta=X[:0])
    model = getattr(fastreg, name)().fit(X, y)
    expected, score, lazy = model.predict(X), model.score(X, y, y * y), model.predict(rows)
    assert not visited
    assert_allclose(model.score(rows, da.from_array(y, 70), y * y), score, atol=1e-12)
    model.fit(X, -y)
    assert_allclose(lazy.compute(), expected, rtol=1e-9)


def test_lazy_predictions_of_several_targets(data):
    X = data[0]
    model = fastreg.Ridge().fit(X, X[:, :3])
    lazy = model.predict(da.from_array(X, (100, 4)))
    assert lazy.shape == (303, 3)
    assert_allclose(lazy.compute(), model.predict(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: fastreg.QuantileRegressor().fit(X, y), "all rows in memory"),
        (lambda X, y: fastreg.PolynomialRegression().fit(X[:, 0], y), "all rows in memory"),
        (lambda X, y: fastreg.Loess().fit(X, y), "all rows in memory"),
        (lambda X, y: fastreg.lowess(y, X[:, 0]), "all rows in memory"),
        (lambda X, y: fastreg.lasso_path(X, y), "all rows in memory"),
        (lambda X, y: fastreg.Ridge().partial_fit(X, y), "all rows in memory"),
        (lambda X, y: fastreg.Ridge().fit(np.ones((9, 2)), y), "all rows in memory"),
        (lambda X, y: fastreg.LassoCV(cv=KFold(shuffle=True)).fit(X, y), "unshuffled KFold"),
        (lambda X, y: fastreg.RidgeCV(scoring="neg_max_error").fit(X, y), "scoring must be"),
        (lambda X, y: fastreg.RidgeCV(store_cv_results=True).fit(X, y), "cannot store"),
        (lambda X, y: fastreg.Ridge().fit(da.ones((9, 9000)), y), "at most 8000"),
        (lambda X, y: fastreg.Ridge(-1).fit(X, y), "alpha"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_block_is_read(call, message):
    X = da.ones((9, 2)).map_blocks(lambda _: pytest.fail("a block was read"), meta=np.ones((0, 2)))
    with pytest.raises(ValueError, match=message):
        call(X, X[:, 0])


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.xdist_group("cluster")
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:Port 8787")
class TestOnWorkerProcesses:
    @pytest.fixture(autouse=True)
    def _use_the_cluster(self, client):
        with dask.config.set(scheduler=client):
            yield

    def test_every_model_matches_memory(self, data):
        X, y = data
        for model in MODELS:
            chunked = clone(model).fit(da.from_array(X, (50, -1)), da.from_array(y, 77))
            assert_same_fit(chunked, clone(model).fit(X, y))
        assert_allclose(chunked.predict(da.from_array(X, 100)).compute(), chunked.predict(X))

    def test_nan_in_one_block(self, data):
        X, y = data
        X[222, 3] = np.nan
        with pytest.raises(ValueError, match="Input X contains NaN"):
            fastreg.Lasso().fit(da.from_array(X, (50, -1)), y)

    def test_a_worker_dies_midway(self, data, tmp_path):
        X, y = data
        marker, tester = tmp_path / "died", os.getpid()

        def die_once(block, block_id):
            if block_id[0] == 6 and not marker.exists() and os.getpid() != tester:
                marker.touch()
                os._exit(1)
            return block

        rows = da.from_array(X, (25, -1)).map_blocks(die_once, meta=X[:0])
        model = fastreg.LinearRegression().fit(rows, y)
        assert marker.exists()
        assert_same_fit(model, fastreg.LinearRegression().fit(X, y))
