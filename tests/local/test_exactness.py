"""Every fast method against the direct sum, on data that breaks careless shortcuts."""

from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastreg import LocallyWeightedRegression, Loess, lowess
from fastreg.local import gaussian_grid
from tests.reference import local as reference

SHAPES = {
    "uniform": lambda rng, size: rng.random(size),
    "clusters": lambda rng, size: rng.integers(0, 4, size) / 3 + rng.normal(0, 1e-3, size),
    "gap": lambda rng, size: rng.random(size) / 4 + 3 * (rng.random((size[0], 1)) < 0.4),
    "ties": lambda rng, size: rng.integers(0, 40, size) / 40,
    "heavy tails": lambda rng, size: rng.standard_cauchy(size) / 8,
}


@pytest.fixture(autouse=True, scope="module")
def grids_for_small_data():
    """Grids pay only for more rows than the reference can afford."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gaussian_grid, "_FEWEST_QUERIES", {1: 12, 2: 128})
        yield


def draw(shape, n, d, seed, offset=False, outlier=False, weighted=False):
    """X, y, weights, queries within and beyond the data, and the spread of y."""
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, (n, d))
    y = np.sin(5 * X.sum(axis=1)) + rng.normal(0, 0.3, n)
    y[0] += 1e9 * outlier
    queries = np.vstack([X, rng.uniform(-0.7, 4, (n // 2, d))])
    weights = rng.choice([0, 0.01, 1, 5], n) if weighted else np.ones(n)
    return X + 1e6 * offset, y + 1e5 * offset, weights, queries + 1e6 * offset


def assert_direct_sums(found, X, y, queries, weights_at, degree, clip=np.inf, count=24):
    """Within 1e-9 of the spread of y, or of the terms of the sum if an outlier is among them."""
    assert np.isfinite(found).all()
    centred, compared = y - np.median(y), 0
    for k in np.linspace(1, len(queries) - 1, count).astype(int):
        weights = weights_at(queries[k])
        shares, clear = reference.shares(X, weights, queries[k], degree, clip)
        if clear:
            # In doubles a weight is only known to within rounding of the largest, so an outlier
            # in the window leaves this much even where its exact share is 0.
            rounding = 1e-14 * np.abs(centred[weights > 1e-16 * weights.max()]).mean()
            size = max(1, np.abs(shares) @ np.abs(centred)) + rounding / 1e-9
            assert_allclose(found[k] - np.median(y), shares @ centred, rtol=0, atol=1e-9 * size)
            compared += 1
    assert compared


hazards = st.tuples(st.integers(0, 999), st.booleans(), st.booleans(), st.booleans())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", ["gaussian", "tricube", "epanechnikov"])
@settings(max_examples=12)
@given(st.integers(1, 3), st.integers(0, 2), st.sampled_from([0.02, 0.1, 3.0]), hazards)
def test_fixed_bandwidth(shape, kernel, simd_level, d, degree, bandwidth, hazard):
    X, y, weights, queries = draw(shape, 2400 if d < 3 else 600, d, *hazard)
    bandwidths = bandwidth * np.arange(1, d + 1)
    model = LocallyWeightedRegression(bandwidths, kernel=kernel, degree=degree)
    found = model.fit(X, y, weights).predict(queries)
    X, y, weights, terms = X[weights > 0], y[weights > 0], weights[weights > 0], comb(d + degree, d)

    def weights_at(query):
        return weights * reference.bandwidth_weights(X, query, bandwidths, kernel, terms)

    assert_direct_sums(found, X, y, queries, weights_at, degree, 10, count=12)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=20)
@given(st.integers(1, 2), st.integers(0, 2), st.sampled_from([0.01, 0.3, 0.55, 2.0]), hazards)
def test_loess(shape, simd_level, d, degree, span, hazard):
    X, y, weights, queries = draw(shape, 2000, d, *hazard)
    found = Loess(span, degree=degree, normalize=False).fit(X, y, weights).predict(queries)
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    assert_direct_sums(
        found, X, y, queries, lambda q: weights * reference.span_weights(X, q, span), degree
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_large_inputs_split_between_threads(shape, threads):
    X, y, _, queries = draw(shape, 80_000, 1, 0, outlier=True)
    found = lowess(y, X[:, 0], 0.1, it=0, xvals=queries[:, 0])
    assert_direct_sums(
        found, X, y, queries, lambda q: reference.span_weights(X, q, 0.1), 1, count=6
    )
    for d, n, bandwidth in [(1, 80_000, 2e-4), (2, 12_000, 0.01), (8, 2000, 0.5)]:
        X, y, _, _ = draw(shape, n, d, 0)
        found = LocallyWeightedRegression(bandwidth).fit(X, y).predict(X)

        def weights_at(query, X=X, bandwidth=bandwidth):
            return reference.bandwidth_weights(X, query, bandwidth, "gaussian", 0)

        assert_direct_sums(found, X, y, X, weights_at, 1, 10, count=6)


@pytest.mark.parametrize("d", [1, 2])
def test_robust_passes(d):
    X, y, _, _ = draw("uniform", 120, d, 0, outlier=True)
    robust = np.ones(120)
    for _ in range(4):
        used = robust
        fit = [
            reference.shares(X, used * reference.span_weights(X, q, 0.6), q, 1)[0] @ y for q in X
        ]
        robust = reference.bisquare(y - fit, snap=0.001)
    model = Loess(0.6, degree=1, family="symmetric", normalize=False).fit(X, y)
    assert_allclose(model.robust_weights_, used, atol=1e-9)
    assert_allclose(model.predict(X), fit, atol=1e-9)


@pytest.mark.parametrize("d", [1, 2, 5])
def test_a_few_queries_get_the_same_answers_as_many(d):
    X, y, _, _ = draw("uniform", 3000, d, 0)
    for model in LocallyWeightedRegression(0.2).fit(X, y), Loess(0.3).fit(X, y):
        many = model.predict(X)
        for count in (1, 3, 30):
            assert_allclose(model.predict(X[:count]), many[:count], atol=1e-11)
