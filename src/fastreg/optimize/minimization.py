"""`minimize`, which assembles an objective, a direction and a line search for the driver."""

import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any

import numpy as np
from scipy import LowLevelCallable
from scipy.optimize import OptimizeResult, OptimizeWarning

from fastreg._core.arrays import Floats
from fastreg._core.parameters import check_integer, check_option, check_real, reject
from fastreg.optimize.arguments import (
    Box,
    densify,
    read_callback,
    read_count,
    read_intervals,
    read_start,
    read_tolerance,
    spread,
)
from fastreg.optimize.direction import BFGS, DFP, Direction
from fastreg.optimize.driver import Driver
from fastreg.optimize.lbfgs import LBFGS
from fastreg.optimize.line_search import Armijo, LineSearch, Wolfe
from fastreg.optimize.newton import Newton
from fastreg.optimize.objective import (
    ComplexStepObjective,
    DifferencedObjective,
    LowLevelObjective,
    Objective,
    PythonObjective,
)
from fastreg.optimize.problem import Problem

METHODS = ("newton", "BFGS", "DFP", "L-BFGS", "L-BFGS-B", "gradient-descent")
_BY_LOWER_CASE = {name.lower(): name.removesuffix("-B") for name in METHODS}
_SCHEMES = ("2-point", "3-point", "cs")
_OPTIONS = frozenset(
    {"gtol", "ftol", "xtol", "xrtol", "norm", "maxiter", "maxfun"}
    | {"line_search", "maxls", "sigma", "shrink", "c1", "c2", "maxcor", "hess_inv0"}
    | {"eps", "finite_diff_rel_step", "workers", "return_all", "disp", "iprint"}
)
# The n x n methods would need gigabytes beyond this.
_MAX_DENSE_VARIABLES = 20_000
_MAX_PAIRS = 5_000


def minimize(
    fun: Any,
    x0: Any,
    args: Any = (),
    method: str | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Callable[..., Any] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | str | None = None,
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
) -> OptimizeResult:
    """Find a local minimum of a smooth function, as `scipy.optimize.minimize` does.

    By default the run stops when the gradient has fallen a millionfold, the last step changed no
    variable by more than a millionth, and f is flat or vanishing; or when the gradient is zero
    to rounding. That rule does not depend on units. An explicit tolerance replaces it.

    Parameters
    ----------
    fun : callable or scipy.LowLevelCallable
        ``fun(x, *args) -> float``. A compiled objective has the signature
        ``double (int n, double *x, double *gradient, void *user_data)`` and runs without the
        GIL, as does a Cython subclass of `fastreg.optimize.objective.Objective`.
    x0 : array-like of shape (n,)
    args : tuple
        Further arguments of `fun`, `jac`, `hess` and `hessp`.
    method : {"newton", "BFGS", "DFP", "L-BFGS", "L-BFGS-B", "gradient-descent"}, optional
        By default BFGS, or L-BFGS-B if there are bounds. The two L-BFGS names are one method.
    jac : callable, bool or {"2-point", "3-point", "cs"}, optional
        The gradient, or True if `fun` returns ``(value, gradient)``. By default forward
        differences, and central ones near the solution.
    hess, hessp : callable, optional
        For Newton, ``hess(x, *args)`` or the product ``hessp(x, v, *args)``. By default
        differences of the gradient.
    bounds : scipy.optimize.Bounds or sequence of (min, max), optional
        For L-BFGS-B. No function is evaluated outside them.
    constraints : empty
        Not supported.
    tol : float, optional
        The default for `gtol`, and with L-BFGS for `ftol` too.
    callback : callable, optional
        ``callback(x)`` or ``callback(intermediate_result)`` after each iteration. It may raise
        `StopIteration`.
    options : dict, optional
        gtol, norm
            Stop when this norm (by default the largest part) of the gradient is at most `gtol`.
        ftol
            Stop when f falls by at most ``ftol * max(|f|, 1)``.
        xtol, xrtol
            Stop when the mean absolute step is at most `xtol`, or its relative length `xrtol`.
        maxiter, maxfun
            Limits on iterations (by default the larger of 15,000 and 200 n) and evaluations.
        line_search : {"wolfe", "armijo", "none"}
            With `sigma` or `c1` (sufficient decrease, 1e-4), `c2` (Wolfe's curvature, 0.9),
            `shrink` (Armijo's factor, 0.5) and `maxls` (trials).
        maxcor
            The pairs that L-BFGS keeps, 10 by default.
        hess_inv0
            The first inverse Hessian of BFGS or DFP.
        eps, finite_diff_rel_step
            An absolute or a relative difference step.
        return_all
            Keep the iterates in `allvecs` and their values in `allfuns`.
        disp
            Print the outcome.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `jac`, `success`, `status`, `message`, `nit`, `nfev`, `njev`, and
        `hess_inv` for all methods but gradient descent.
    """
    name = _method_name(method, bounds)
    if constraints:
        raise ValueError("Constraints are not supported; only `bounds` are, with L-BFGS-B.")
    options = options or {}
    if not _OPTIONS.issuperset(options):
        unknown = ", ".join(sorted(options.keys() - _OPTIONS))
        warnings.warn(f"Unknown solver options: {unknown}", OptimizeWarning, stacklevel=2)
    if name != "newton" and (hess is not None or hessp is not None):
        message = f"Method {name} does not use Hessian information."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    if not isinstance(args, tuple):
        args = (args,)
    start = read_start(x0, "x0")
    if start.ndim != 1:
        raise ValueError("'x0' must only have one dimension.")
    n = len(start)
    box = (None, None) if bounds is None else read_intervals(bounds, n)
    if box[0] is not None:
        if name != "L-BFGS":
            raise ValueError(f"Method {name} does not support bounds; L-BFGS-B does.")
        start = read_start(start.clip(*box), "x0 within its bounds")

    problem = Problem(_objective(fun, jac, args, start, box, options), start, *box)
    search = _line_search(name, options)
    direction = _direction(name, problem, n, _hessian(hess, hessp, args), search, options)
    path: list[tuple[Floats, float]] | None = [] if options.get("return_all") else None
    driver = Driver(
        problem,
        direction,
        search,
        _tolerances(name, tol, options),
        _count(options, "maxiter", max(15_000, 200 * n), low=0),
        _count(options, "maxfun", sys.maxsize, low=0),
        None if callback is None and path is None else _observer(callback, path),
    )
    result = OptimizeResult(driver.run())
    if path is not None:
        result.allvecs = [start, *(x for x, _ in path)]
        result.allfuns = np.array([driver.first_value, *(value for _, value in path)])
    if options.get("disp"):
        print(f"{result.message} f = {result.fun:g} after {result.nit} iterations.")
    return result


def as_scipy_method(method: str = "L-BFGS") -> Callable[..., OptimizeResult]:
    """One of `minimize`'s methods, as a `method` for SciPy's `minimize`, `basinhopping` and such.

    Parameters
    ----------
    method : str
        Any method that `minimize` takes.
    """
    _method_name(method, None)
    return partial(_run_for_scipy, method)


def _run_for_scipy(method: str, fun: Any, x0: Any, **options: Any) -> OptimizeResult:
    """SciPy passes its own arguments and the options together as keywords."""
    names = ("args", "jac", "hess", "hessp", "bounds", "constraints", "tol", "callback")
    arguments = {name: options.pop(name) for name in names if name in options}
    return minimize(fun, x0, method=method, options=options, **arguments)


def _method_name(method: Any, bounds: Any) -> str:
    if method is None:
        return "BFGS" if bounds is None else "L-BFGS"
    if not isinstance(method, str) or method.lower() not in _BY_LOWER_CASE:
        raise ValueError(f"Unknown solver {method!r}. Supported: {', '.join(METHODS)}.")
    return _BY_LOWER_CASE[method.lower()]


def _count(options: Mapping[str, Any], name: str, default: int, low: int = 1) -> int:
    return read_count("minimize", name, options[name], default, low) if name in options else default


def _fraction(options: Mapping[str, Any], name: str, default: float, low: float = 0.0) -> float:
    if name not in options:
        return default
    return check_real("minimize", name, options[name], low, 1.0, ends="()")


def _tolerances(method: str, tol: Any, options: Mapping[str, Any]) -> tuple[float, ...]:
    if tol is None and not options:
        return -1.0, -1.0, -1.0, -1.0, inf
    norm = options.get("norm", inf)
    return (
        read_tolerance("minimize", "gtol", options.get("gtol", tol)),
        read_tolerance(
            "minimize", "ftol", options.get("ftol", tol if method == "L-BFGS" else None)
        ),
        read_tolerance("minimize", "xtol", options.get("xtol")),
        read_tolerance("minimize", "xrtol", options.get("xrtol") or None),  # 0 is SciPy's default
        norm if norm == inf else check_real("minimize", "norm", norm, 1.0),
    )


def _objective(
    fun: Any, jac: Any, args: tuple, start: Floats, box: Box, options: Mapping[str, Any]
) -> Objective:
    n = len(start)
    if isinstance(fun, (Objective, LowLevelCallable)):
        if args or callable(jac):
            raise ValueError("A compiled objective takes no `args` and fills its own gradient.")
        return fun if isinstance(fun, Objective) else LowLevelObjective(fun, n)
    if callable(jac):
        return PythonObjective(fun, jac, args, n)
    if isinstance(jac, str):
        check_option("minimize", "jac", jac, _SCHEMES)
    elif jac:
        return PythonObjective(fun, None, args, n)
    if jac == "cs":
        return ComplexStepObjective(fun, None, args, n)
    steps = [_steps(options, name, n) for name in ("eps", "finite_diff_rel_step")]
    return DifferencedObjective(fun, args, start, jac == "3-point", *box, *steps)


def _steps(options: Mapping[str, Any], name: str, n: int) -> Floats | None:
    if options.get(name) is None:
        return None
    steps = spread(options[name], n, name)
    if not np.all((steps > 0) & (steps < inf)):
        reject("minimize", name, options[name], "positive")
    return steps


def _line_search(method: str, options: Mapping[str, Any]) -> LineSearch:
    kind = options.get("line_search", "wolfe")
    sigma = _fraction(options, "sigma" if "sigma" in options else "c1", 1e-4)
    if kind == "wolfe":
        # DFP recovers from a poor model only if the searches are nearly exact.
        flatness = max(0.1 if method == "DFP" else 0.9, (1 + sigma) / 2 if sigma >= 0.1 else 0)
        return Wolfe(_count(options, "maxls", 60), sigma, _fraction(options, "c2", flatness, sigma))
    check_option("minimize", "line_search", kind, ("wolfe", "armijo", "none"))
    trials = _count(options, "maxls", 2000)
    if kind == "armijo":
        return Armijo(trials, sigma, _fraction(options, "shrink", 0.5))
    return LineSearch(trials)


def _direction(
    method: str,
    problem: Problem,
    n: int,
    hessian: Callable[[Floats], Any] | None,
    search: LineSearch,
    options: Mapping[str, Any],
) -> Direction:
    if method == "L-BFGS":
        pairs = check_integer("minimize", "maxcor", options.get("maxcor", 10), 1, _MAX_PAIRS)
        return LBFGS(problem, pairs)
    if method == "gradient-descent":
        return Direction(problem)
    if n > _MAX_DENSE_VARIABLES:
        raise ValueError(
            f"{method} keeps an n x n matrix and takes at most {_MAX_DENSE_VARIABLES} variables. "
            f"Use method='L-BFGS' for {n}."
        )
    if method == "newton":
        return Newton(problem, hessian, search.monotone, isinstance(search, Armijo))
    initial = options.get("hess_inv0")
    if initial is not None:
        initial = np.asarray(initial, dtype=float)
        if initial.shape != (n, n) or not np.linalg.eigvalsh(initial)[0] > 0:
            raise ValueError(f"'hess_inv0' must be a positive definite {n} x {n} matrix.")
    return (BFGS if method == "BFGS" else DFP)(problem, initial)


def _hessian(hess: Any, hessp: Any, args: tuple) -> Callable[[Floats], Any] | None:
    if callable(hess):
        return lambda x: densify(hess(x, *args))
    check_option("minimize", "hess", hess, (None, *_SCHEMES))
    if hessp is not None:
        return lambda x: [hessp(x.copy(), axis, *args) for axis in np.eye(len(x))]
    return None


def _observer(
    callback: Callable[..., Any] | None, path: list[tuple[Floats, float]] | None
) -> Callable[[Floats, float], bool]:
    notify = None if callback is None else read_callback(callback)

    def observe(x: Floats, value: float) -> bool:
        if path is not None:
            path.append((x.copy(), value))
        return notify is not None and notify(x, fun=value)

    return observe
