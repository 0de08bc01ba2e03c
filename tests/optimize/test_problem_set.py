"""Every minimiser over one table of standard problems."""

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

from fastreg.optimize import Bounds, least_squares, minimize
from tests.optimize.problems import PROBLEMS

every_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


@every_problem
@pytest.mark.parametrize("search", ["wolfe", "armijo"])
@pytest.mark.parametrize("method", ["newton", "BFGS", "L-BFGS"])
def test_solves(problem, method, search):
    options = {"line_search": search}
    result = minimize(problem, problem.start, jac=True, method=method, options=options)
    assert result.success
    assert problem.is_solved(result.x)


@pytest.mark.parametrize("search", ["wolfe", "armijo"])
@given(st.integers(0, 999))
def test_newton_ends_at_a_singular_minimum_from_any_start(search, seed):
    problem, options = PROBLEMS["powell_singular"], {"line_search": search}
    start = problem.start + np.random.default_rng(seed).normal(0, 0.1, 4)
    result = minimize(problem, start, jac=True, method="newton", options=options)
    assert result.success
    assert np.abs(result.x).max() < 1e-7


@every_problem
def test_solves_without_derivatives(problem):
    result = minimize(problem.value, problem.start, method="L-BFGS")
    assert result.success
    assert problem.is_solved(result.x)


@every_problem
@pytest.mark.parametrize("method", ["DFP", "gradient-descent"])
def test_weaker_methods_claim_only_what_they_solve(problem, method):
    result = minimize(problem, problem.start, jac=True, method=method, options={"maxiter": 300})
    assert problem.is_solved(result.x) if result.success else result.status == 1


@every_problem
def test_levenberg_marquardt_solves(problem):
    with np.errstate(all="ignore"):
        result = least_squares(problem.residuals, problem.start)
    assert result.success
    assert problem.is_solved(result.x)


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B"])
def test_reaches_scipys_accuracy_in_no_more_evaluations(method):
    ours = theirs = 0
    for problem in PROBLEMS.values():
        peer = scipy.optimize.minimize(problem, problem.start, jac=True, method=method)
        values = []

        def recorded(x, problem=problem, values=values):
            values.append(problem.value(x))
            return problem(x)

        minimize(recorded, problem.start, jac=True, method=method)
        ours += 1 + np.flatnonzero(np.array(values) <= peer.fun * (1 + 1e-9) + 1e-20)[0]
        theirs += peer.nfev
    assert ours <= theirs


@every_problem
@pytest.mark.parametrize("solver", ["L-BFGS-B", "differences", "least_squares"])
def test_bounded(problem, solver):
    room = np.maximum(np.abs(problem.start), 0.5) * np.linspace(0.3, 0.8, len(problem.start))
    box = Bounds(problem.start - room, problem.start + room[::-1])

    def inside(function):
        def checked(x):
            assert np.all((box.lb <= x) & (x <= box.ub))
            return function(x)

        return checked

    if solver == "least_squares":
        result = least_squares(inside(problem.residuals), problem.start, bounds=box)
    elif solver == "differences":
        result = minimize(inside(problem.value), problem.start, bounds=box)
    else:
        result = minimize(inside(problem), problem.start, jac=True, bounds=box)
    assert result.success
    exact = {"ftol": 0, "gtol": 0}
    polished = scipy.optimize.minimize(problem, result.x, jac=True, bounds=box, options=exact)
    assert problem.value(result.x) <= polished.fun * (1 + 1e-8) + 1e-12


@given(st.integers(0, 1000), st.integers(1, 30), st.sampled_from(["wolfe", "armijo"]))
def test_bounded_quadratics_match_an_active_set_solver(seed, n, search):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(2 * n + 3, n)), rng.normal(size=2 * n + 3)
    box = Bounds(rng.choice([-np.inf, -0.1, 0], n), rng.choice([np.inf, 0.1], n))
    exact = scipy.optimize.lsq_linear(A, b, box, method="bvls", tol=1e-14).x

    def f(x):
        return np.sum((A @ x - b) ** 2), 2 * A.T @ (A @ x - b)

    options = {"line_search": search}
    for result in (
        minimize(f, rng.normal(size=n), jac=True, bounds=box, options=options),
        least_squares(lambda x: A @ x - b, np.zeros(n), bounds=box),
    ):
        assert result.success
        np.testing.assert_allclose(result.x, exact, atol=2e-6)
