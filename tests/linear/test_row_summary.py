from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastreg.linear.design import make_design
from fastreg.linear.row_summary import RowSummary, TriangularSummary, summarise, triangularise
from tests.helpers import LAYOUTS


def summary_of(rows, weights=None, layout="C"):
    return summarise(make_design(LAYOUTS[layout](rows[:, :-1]), None, weights), rows[:, -1:].copy())


def assert_summarises(summary, rows, weights):
    shifted = rows - rows[weights.argmax()]
    offset = np.average(shifted, axis=0, weights=weights)
    products = (shifted - offset).T * weights @ (shifted - offset)
    assert_allclose(summary.weight, weights.sum())
    assert_allclose(summary.mean, rows[weights.argmax()] + offset, atol=1e-13, rtol=1e-14)
    assert_allclose(summary.products, products, atol=1e-13 * (1 + products.max()), rtol=0)


@pytest.mark.parametrize("layout", ["C", "F", "strided", "csr", "csc"])
@pytest.mark.parametrize("shape", [(1, 3), (50, 2), (333, 30), (600, 150), (60_000, 9)])
def test_matches_the_definition(layout, shape, simd_level, threads):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(3, 1, shape), rng.uniform(0, 2, shape[0])
    assert_summarises(summary_of(rows, weights, layout), rows, weights)


@given(st.integers(0, 1000), st.sampled_from([0, 1.7e9]), st.integers(1, 12))
def test_merging_batches_equals_one_pass(seed, offset, batches):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(offset, 1, (24, 4)), rng.integers(0, 3, 24).astype(float)
    parts = map(summary_of, np.array_split(rows, batches), np.array_split(weights, batches))
    assert_summarises(reduce(RowSummary.merge, parts), rows, weights)


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("n", [200, 50_000])
def test_mostly_zeros_beside_columns_far_from_zero(layout, n, threads):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(n, 80)) * (rng.random((n, 80)) < 0.05), rng.uniform(0, 2, n)
    rows[:, [3, 40]] += 1e6
    rows[0, 40] = weights[0] = 0
    assert_summarises(summary_of(rows, weights, layout), rows, weights)


@given(st.integers(0, 1000), st.sampled_from([0, 1.7e9]), st.integers(1, 12))
def test_merged_triangles_have_the_same_products(seed, offset, batches):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(offset, 1, (24, 4)), rng.integers(0, 3, 24).astype(float)
    parts = [
        triangularise(make_design(batch[:, :-1], None, w), batch[:, -1:].copy(), batch[0])
        for batch, w in zip(*(np.array_split(a, batches) for a in (rows, weights)), strict=True)
    ]
    whole = reduce(TriangularSummary.merge, parts)
    products = whole.factor.T @ whole.factor
    assert_summarises(RowSummary(whole.weight, whole.origin, whole.offset, products), rows, weights)


def test_far_rows_without_weight_cost_no_digits():
    rows, weights = np.random.default_rng(0).normal(size=(100, 3)), np.ones(100)
    rows[:10], weights[:10] = 1e6, 0
    assert_summarises(summary_of(rows, weights), rows, weights)


def test_answer_does_not_depend_on_threads(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(200_000, 6))
    several = summary_of(rows)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(summary_of(rows).products, several.products)


@pytest.mark.parametrize(
    ("value", "column", "message"),
    [(np.nan, 0, "X contains NaN"), (np.inf, 2, "y contains infinity"), (1e200, 1, "too large")],
)
def test_names_the_cause_of_a_non_finite_sum(value, column, message):
    rows = np.ones((40, 3))
    rows[7, column] = value
    with pytest.raises(ValueError, match=message):
        summary_of(rows)
