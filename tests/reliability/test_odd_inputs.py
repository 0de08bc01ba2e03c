"""Odd but possible input gets the answer of its clean twin, or an error that names the cause."""

from inspect import signature
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.utils import get_tags

import fastreg
from tests.reliability.models import BY_NAME, predictions, problem

every_model = pytest.mark.parametrize("name", BY_NAME)
shapes = st.tuples(st.sampled_from([4, 12, 150]), st.sampled_from([1, 3, 90]), st.integers(0, 99))
units = st.sampled_from([2.0**-498, 1.0, 2.0**498])  # about 1e-150 and 1e150

FUNCTIONS = {
    "lasso_path": lambda X, y, unit: fastreg.lasso_path(X, y, alphas=5)[1],
    "multi-task": lambda X, y, unit: fastreg.lasso_path(X, np.c_[y, y[::-1]], alphas=3, tol=1e-12)[
        1
    ],
    "lars_path": lambda X, y, unit: fastreg.lars_path(X, y, max_iter=3, return_path=False)[2],
    "ridge_path": lambda X, y, unit: fastreg.ridge_path(X, y, [unit * unit])[1],
}


@every_model
@given(shapes, units, units, st.booleans())
def test_extreme_units_and_negative_strides(name, shape, x_unit, y_unit, constant_column):
    X, y = problem(name, *shape)
    if constant_column:
        X[:, -1] = 0.3
    odd = (X * x_unit)[::-1, ::-1].copy()[::-1, ::-1], (y * y_unit)[::-1].copy()[::-1]
    found = predictions(name, *odd, x_unit, y_unit)
    assert_allclose(found / y_unit, predictions(name, X, y), atol=1e-6)


@pytest.mark.parametrize("name", FUNCTIONS)
@given(shapes, units, units)
def test_paths_in_extreme_units(name, shape, x_unit, y_unit):
    X, y = problem(name, *shape)
    found = FUNCTIONS[name](X * x_unit, y * y_unit, x_unit)
    assert_allclose(found * x_unit / y_unit, FUNCTIONS[name](X, y, 1.0), atol=1e-6)


@every_model
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize("p", [2, 90])
def test_targets_whose_squares_leave_the_range_of_doubles(name, unit, p):
    X, y = problem(name, 40, p)
    try:
        found = predictions(name, X, y * unit, 1.0, unit)
    except ValueError as error:
        assert "too large" in str(error) or "too small" in str(error)
    else:
        assert_allclose(found / unit, predictions(name, X, y), atol=1e-6)


@every_model
def test_no_rows_and_one_row(name):
    with pytest.raises(ValueError, match="0 sample"):
        predictions(name, *problem(name, 0, 2))
    X, y = problem(name, 1, 2)
    if "CV" in name:
        with pytest.raises(ValueError, match="sample"):
            predictions(name, X, y)
    else:
        assert_allclose(predictions(name, X, y), y)


@every_model
def test_weights_that_are_all_zero(name):
    model, (X, y) = BY_NAME[name](1, 1), problem(name, 9, 2)
    if "sample_weight" in signature(model.fit).parameters:
        with pytest.raises(ValueError, match="at least one non-zero"):
            model.fit(X, y, sample_weight=np.zeros(9))
    else:
        assert "Lars" in name


@pytest.mark.parametrize(
    "name", [name for name, make in BY_NAME.items() if get_tags(make(1, 1)).input_tags.sparse]
)
@given(shapes, st.sampled_from([sparse.csr_array, sparse.csc_matrix]))
def test_unsorted_duplicate_64_bit_sparse_indices(name, shape, kind):
    X, y = problem(name, *shape)
    X[np.abs(X) < 0.5] = 0
    tidy = kind(X)
    # Each line is reversed and then split into two halves of every value.
    order = np.concatenate([np.arange(*ends)[::-1] for ends in pairwise(tidy.indptr)]).repeat(2)
    odd = kind(X.shape)
    odd.data, odd.indices = tidy.data[order] / 2, tidy.indices[order].astype(np.int64)
    odd.indptr = 2 * tidy.indptr.astype(np.int64)
    stored = odd.data.copy(), odd.indices.copy()
    found = BY_NAME[name](1, 1).fit(odd, y).predict(odd)
    assert_allclose(found, predictions(name, X, y), atol=1e-6)
    assert_allclose((odd.data, odd.indices), stored, rtol=0)
