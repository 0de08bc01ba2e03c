import numpy as np
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose

from fastreg import enet_path, lasso_path
from tests.helpers import LAYOUTS, assert_interruptible
from tests.lasso.problems import regression
from tests.reference.lasso import centred, duality_gap, optimality_error


@pytest.mark.parametrize("shape", [(300, 40), (80, 600), (150, 150)])
@pytest.mark.parametrize("layout", ["C", "F", "csr"])
@pytest.mark.parametrize(("l1_ratio", "positive"), [(1.0, False), (1.0, True), (0.5, False)])
def test_every_point_is_optimal(shape, layout, l1_ratio, positive, simd_level):
    X, y = regression(*shape, density=0.7)
    alphas, coefs, _ = enet_path(
        LAYOUTS[layout](X), y, alphas=25, l1_ratio=l1_ratio, positive=positive, tol=1e-12
    )
    A, b = centred(X, y, fit_intercept=False)
    assert not coefs[:, 0].any()
    assert coefs[:, 1].any()
    for alpha, w in zip(alphas, coefs.T, strict=True):
        assert optimality_error(A, b, w, alpha * l1_ratio, alpha * (1 - l1_ratio), positive) < 1e-10


@pytest.mark.parametrize("correlation", [0.2, 0.9])
@pytest.mark.parametrize("tol", [1e-4, 1e-10])
def test_a_path_with_a_large_support_meets_its_tolerance(correlation, tol):
    X, _ = regression(900, 400, correlation=correlation)
    A, b = centred(X, X @ np.random.default_rng(0).normal(size=400))
    alphas, coefs, _ = enet_path(A, b, alphas=20, eps=1e-4, tol=tol)
    assert np.count_nonzero(coefs[:, -1]) > 250
    for l1, w in zip(alphas * len(b) / 2, coefs.T, strict=True):
        # The ridge term is a lasso's extra rows.
        stacked = np.vstack([A, np.sqrt(l1) * np.eye(400)]), np.append(b, np.zeros(400))
        assert duality_gap(*stacked, w, l1) <= tol * (b @ b)


def test_a_single_float_is_neither_a_count_nor_a_grid():
    with pytest.raises(ValueError, match="'alphas' parameter"):
        lasso_path(*regression(20, 3), alphas=100.0)


def test_a_coarse_sketch_stays_safe():
    X, y = regression(60, 900)
    X[0] *= 1e6  # one row takes up the whole range of the 16-bit copy
    weights = np.append(0.0, np.ones(59))
    alphas, coefs, _ = lasso_path(X, y, alphas=20, sample_weight=weights)
    assert_allclose(coefs, lasso_path(X[1:], y[1:], alphas=alphas)[1], atol=1e-9)


@pytest.mark.parametrize("targets", [(), (3,)])
def test_matches_scikit_learn(targets):
    X, y = regression(40, 8)[0], np.random.default_rng(0).normal(size=(40, *targets))
    ours = enet_path(X, y, alphas=10, tol=1e-12)
    theirs = sklearn.linear_model.enet_path(X, y, alphas=ours[0], tol=1e-13, max_iter=10**5)
    assert_allclose(ours[1], theirs[1], atol=1e-6)
    assert_allclose(ours[0][-1] / ours[0][0], 1e-3)


@pytest.mark.parametrize("shape", [(300, 20), (40, 150)])
@pytest.mark.parametrize("layout", ["C", "csc"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_several_targets_share_their_features(shape, layout, l1_ratio):
    X, y = regression(*shape, density=0.7)
    Y = np.column_stack([y, y[::-1], X[:, 0] - y])
    alphas, coefs, _ = enet_path(
        LAYOUTS[layout](X), Y, alphas=8, eps=0.01, l1_ratio=l1_ratio, tol=1e-9
    )
    A, B = centred(X, Y, fit_intercept=False)
    assert not coefs[..., 0].any()
    for alpha, W in zip(alphas, coefs.T, strict=True):
        assert duality_gap(A, B, W, alpha * l1_ratio, alpha * (1 - l1_ratio)) <= 1e-9
        assert (W.any(axis=1) == W.all(axis=1)).all()


def test_the_grid_starts_where_penalised_features_enter():
    X, y = regression(50, 6)
    _, coefs, _ = lasso_path(X, y, alphas=2, eps=0.999, penalty_factor=[0, 0, 1, 2, 1, 2])
    assert np.count_nonzero(coefs, axis=0).tolist() == [2, 3]


def test_given_alphas_are_sorted_and_a_start_is_not_changed():
    X, y = regression(30, 5)
    start = np.ones(5)
    alphas, coefs, _, rounds = lasso_path(
        X, y, alphas=[0.1, 1], coef_init=start, return_n_iter=True
    )
    assert alphas.tolist() == [1, 0.1]
    assert len(rounds) == 2
    assert (start == 1).all()
    assert_allclose(coefs, lasso_path(X, y, alphas=alphas)[1])


def test_progress_bar(capsys):
    lasso_path(*regression(30, 5), alphas=7, verbose=True)
    assert "7/7" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 0}, "Automatic alpha grid"),
        ({"alphas": []}, "'alphas'"),
        ({"alphas": 10**9}, "'alphas'"),
        ({"eps": 0}, "'eps'"),
        ({"coef_init": [1, 2]}, "coef_init has shape"),
        ({"coef_init": [1, 2, np.nan]}, "coef_init contains NaN"),
    ],
)
def test_invalid_options(options, message):
    with pytest.raises(ValueError, match=message):
        enet_path(*regression(10, 3), **options)


def test_ctrl_c():
    X, y = regression(600, 3000)
    assert_interruptible(lambda: enet_path(X, y, alphas=np.geomspace(1e-2, 1e-3, 10**6)))
