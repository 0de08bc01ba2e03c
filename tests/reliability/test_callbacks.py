"""Whatever a user's function does, each optimiser gives the right answer or a clear error."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastreg import optimize

T = np.linspace(0, 3, 12)
TRUTH, START = np.array([2.0, 0.7]), np.array([1.0, 1.5])


def decay(p):
    return p[0] * np.exp(-p[1] * T)


def jacobian(p):
    return np.column_stack([np.exp(-p[1] * T), -T * decay(p)])


Y = decay(TRUTH)


def residuals(p):
    return decay(p) - Y


def cost(p):
    return residuals(p) @ residuals(p) / 2


def gradient(p):
    return residuals(p) @ jacobian(p)


def hessian(p):
    return jacobian(p).T @ jacobian(p)


def many(wrap):
    model = wrap(lambda p: decay([np.asarray(value, float) for value in p]))
    return optimize.curve_fit_many(lambda _, *p: model(p), T, np.array([Y, Y]), START).params[1]


# Each solver passes one of its callbacks through `wrap`.
SOLVERS = {
    "BFGS": lambda wrap: optimize.minimize(wrap(cost), START).x,
    "L-BFGS": lambda wrap: optimize.minimize(cost, START, method="L-BFGS", jac=wrap(gradient)).x,
    "bounded": lambda wrap: optimize.minimize(wrap(cost), START, bounds=[(0, 5)] * 2).x,
    "DFP": lambda wrap: optimize.minimize(cost, START, method="DFP", jac=wrap(gradient)).x,
    "Hessian": lambda wrap: optimize.minimize(cost, START, (), "newton", gradient, wrap(hessian)).x,
    "least_squares": lambda wrap: optimize.least_squares(wrap(residuals), START).x,
    "robust": lambda wrap: optimize.least_squares(wrap(residuals), START, loss="soft_l1").x,
    "Jacobian": lambda wrap: optimize.least_squares(residuals, START, wrap(jacobian)).x,
    "leastsq": lambda wrap: optimize.leastsq(wrap(residuals), START)[0],
    "curve_fit": lambda wrap: (
        lambda model: optimize.curve_fit(lambda _, *p: model(p), T, Y, START)[0]
    )(wrap(decay)),
    "curve_fit_many": many,
}
every_solver = pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)
early_calls = st.integers(0, 3)


def at_call(number, misbehave):
    """A `wrap` under which call `number` returns ``misbehave(the right value)``."""

    def wrap(function):
        calls = count()
        return lambda p: misbehave(function(p)) if next(calls) == number else function(p)

    return wrap


@every_solver
@given(early_calls, st.sampled_from([KeyError, StopIteration, KeyboardInterrupt]))
def test_an_exception_reaches_the_caller(solve, number, kind):
    error = kind("from the callback")

    def fail(_):
        raise error

    with pytest.raises(kind) as caught:
        solve(at_call(number, fail))
    assert caught.value is error
    assert_allclose(solve(lambda function: function), TRUTH, rtol=1e-5)


@every_solver
@given(early_calls, st.sampled_from([np.ones(5), np.ones((7, 7)), np.ones(0), None, "one"]))
def test_a_result_of_the_wrong_shape_or_type_is_refused(solve, number, result):
    with pytest.raises((ValueError, TypeError), match=r"(?i)return|shape|residuals|output"):
        solve(at_call(number, lambda _: result))


@every_solver
def test_arguments_that_are_kept_do_not_change(solve):
    kept = []

    def wrap(function):
        return lambda p: kept.append((p, np.array(p))) or function(p)

    solve(wrap)
    assert len(kept) > 3
    for argument, as_it_was in kept:
        assert_array_equal(argument, as_it_was)


@every_solver
def test_arguments_may_be_overwritten_and_results_reused(solve):
    def wrap(function):
        buffers = {}

        def careless(p):
            value = function(p)
            for part in [p, *p]:
                if isinstance(part, np.ndarray):
                    part[...] = np.nan
            result = buffers.setdefault(np.shape(value), np.array(value))
            result[...] = value
            return result

        return careless

    assert_array_equal(solve(wrap), solve(lambda function: function))


@every_solver
@given(early_calls, st.sampled_from(sorted(SOLVERS)))
def test_a_callback_may_call_fastreg(solve, number, inner):
    def nested(value):
        assert_allclose(SOLVERS[inner](lambda function: function), TRUTH, rtol=1e-5)
        return value

    assert_array_equal(solve(at_call(number, nested)), solve(lambda function: function))
