import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastreg._core import factorisations
from fastreg._core.symmetric import cholesky_in_place, symmetrise


@pytest.mark.parametrize("n", [1, 8, 21, 2050, 2400])
def test_cholesky_by_blocks(n):
    R = np.triu(np.random.default_rng(0).normal(size=(n, n))) / n + np.eye(n) * 2
    matrix = R.T @ R
    upper = np.triu(matrix)
    symmetrise(upper)
    assert_array_equal(upper, np.triu(matrix) + np.triu(matrix, 1).T)
    assert cholesky_in_place(upper)
    assert_allclose(np.triu(upper), R * np.sign(R.diagonal())[:, None], atol=1e-12)
    matrix[-1, -1] = -1
    assert not cholesky_in_place(matrix)


def test_jacobi_resolves_columns_of_any_scale():
    scales = np.geomspace(1e100, 1e-100, 30)
    orthogonal = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 30)))[0]
    values, left, right = factorisations.jacobi_svd(orthogonal * scales)
    assert_allclose(values, scales, rtol=1e-13)
    assert_allclose(left * values @ right.T / scales, orthogonal, atol=1e-13)


def test_a_factorisation_in_its_own_thread_gives_its_result_or_its_error(monkeypatch):
    monkeypatch.setattr(factorisations, "_BRIEF", 0)
    assert_allclose(factorisations.eigh(np.diag([3.0, 1.0]))[0], [1, 3])
    with pytest.raises(np.linalg.LinAlgError):
        factorisations.eigh(np.ones((2, 3)))
