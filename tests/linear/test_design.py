import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastreg.linear.design import make_design
from tests.helpers import LAYOUTS


def assert_operations_match(X, layout, weighted):
    rng = np.random.default_rng(1)
    n, p = X.shape
    center, weights = rng.normal(size=p), rng.uniform(0, 2, n) if weighted else None
    design = make_design(LAYOUTS[layout](X), center, weights)
    scale = np.sqrt(weights) if weighted else np.ones(n)
    A = scale[:, None] * (X - center)
    w, r = rng.normal(size=p), rng.normal(size=n)
    assert_allclose(design.matvec(w), A @ w, atol=1e-10)
    assert_allclose(design.rmatvec(r), r @ A, atol=1e-10)
    assert_allclose(design.row_block(n // 2, n), A[n // 2 :], atol=1e-14)
    for count in (1, 5):
        W, R = rng.normal(size=(count, p)), rng.normal(size=(n, count))
        assert_allclose(design.matmat(W), A @ W.T, atol=1e-10)
        assert_allclose(design.rmatmat(R), R.T @ A, atol=1e-10)
    assert_allclose(design.column_sums(), [scale @ A, (A * A).sum(axis=0)], rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_operations_match_the_formed_matrix(layout, dtype, weighted, simd_level):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (1, 7), (9, 1), (37, 21), (2100, 3), (3, 2100)]:
        X = rng.normal(size=shape) * (rng.random(shape) < 0.7)
        assert_operations_match(X.astype(dtype), layout, weighted)


@pytest.mark.parametrize("layout", ["C", "F", "strided", "strided F"])
@pytest.mark.parametrize("shape", [(110_000, 10), (250, 4500)])
def test_threaded_operations(layout, shape, threads):
    assert_operations_match(np.random.default_rng(0).normal(size=shape), layout, True)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_duplicate_unsorted_wide_indices_are_read_but_not_changed(kind):
    indices = np.array([1, 0, 1, 0], np.int64)
    X = kind((np.arange(1.0, 5), indices, np.array([0, 3, 4], np.int64)), shape=(2, 2))
    assert_array_equal(make_design(X).row_block(0, 2), X.toarray())
    assert_array_equal(X.indices, [1, 0, 1, 0])


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_sparse_centring_keeps_the_digits_of_a_column_of_times(layout):
    seconds = np.arange(100.0) / 8
    X = np.column_stack([1.7e9 + seconds, seconds % 2])
    r = np.cos(seconds)
    design = make_design(LAYOUTS[layout](X), X.mean(axis=0))
    assert_allclose(design.rmatvec(r), r @ (X - X.mean(axis=0)), rtol=1e-13)
