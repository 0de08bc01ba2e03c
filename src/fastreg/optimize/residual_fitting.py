"""`least_squares` and `leastsq`, which minimise the squares of a function's values."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from fastreg._core.arrays import Floats
from fastreg.optimize.arguments import NO_BOUNDS, read_box, read_callback, read_start
from fastreg.optimize.fit_settings import (
    check_feasible,
    check_method,
    check_size,
    jacobian_columns,
    minpack_details,
    read_settings,
    solve,
    verdict_of,
)
from fastreg.optimize.models import Model


def _bind(function: Any, args: Any, kwargs: Mapping[str, Any]) -> Any:
    if callable(function) and (len(args) or kwargs):
        return lambda x: function(x, *args, **kwargs)
    return function


def least_squares(
    fun: Callable[..., Any],
    x0: Any,
    jac: Any = "2-point",
    bounds: Any = NO_BOUNDS,
    method: str = "trf",
    ftol: float | str | None = "auto",
    xtol: float | str | None = "auto",
    gtol: float | str | None = "auto",
    x_scale: Any = None,
    loss: str | Callable[[Floats], Any] = "linear",
    f_scale: float = 1.0,
    diff_step: Any = None,
    tr_solver: str | None = None,
    tr_options: Mapping[str, Any] | None = None,
    jac_sparsity: Any = None,
    max_nfev: int | None = None,
    verbose: int = 0,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    callback: Callable[..., Any] | None = None,
    workers: Any = None,
) -> OptimizeResult:
    """Minimise ``sum(rho(fun(x)**2)) / 2`` within bounds, as `scipy.optimize.least_squares` does.

    By default the fit stops when every parameter is within about 3e-7 of its size and a
    thousandth of its standard error from the minimum, or as near as rounding allows. That rule
    does not depend on units. An explicit tolerance replaces it.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args, **kwargs)`` returns the m residuals.
    x0 : array-like of shape (n,)
    jac : callable or {"2-point", "3-point", "cs"}
        The (m, n) Jacobian, or how to estimate it. "2-point" turns to central differences when
        the last digits need them.
    bounds : scipy.optimize.Bounds or (lower, upper)
        `fun` is not evaluated outside them. Equal bounds fix a parameter.
    method : {"trf", "dogbox", "lm"}
        All run Levenberg-Marquardt. As in SciPy, "lm" refuses bounds.
    ftol, xtol, gtol : float, "auto" or None
        Stop when the cost falls by under `ftol` of itself, the step is under
        ``xtol * (xtol + |x|)``, or the projected gradient is under `gtol`.
    loss : {"linear", "soft_l1", "huber", "cauchy", "arctan"} or callable
        rho. A callable takes z and returns rho and its first two derivatives, with shape (3, m).
    f_scale : float
        The size of residual at which a robust loss starts to act.
    diff_step : float, optional
        The relative difference step, for a function with errors of about its square.
    max_nfev : int, optional
        The limit on evaluations, not counting differences. By default 1500 + 100 n.
    verbose : int
        If positive, print the outcome.
    args, kwargs
        Further arguments of `fun` and `jac`.
    callback : callable, optional
        ``callback(x)`` or ``callback(intermediate_result)`` after each step. It may raise
        `StopIteration`.
    x_scale, tr_solver, tr_options, jac_sparsity, workers
        Accepted and unused: they only choose a route to the same answer.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `cost`, `fun`, `jac`, `grad`, `optimality`, `active_mask`, `nfev`, `njev`,
        `status`, `message` and `success`.
    """
    start = read_start(x0, "x0")
    if start.ndim != 1:
        raise ValueError("`x0` must have at most 1 dimension.")
    n = len(start)
    box = read_box(bounds, n)
    check_method(method, box)
    check_feasible(start, box)
    settings = read_settings(
        "least_squares",
        method == "lm",
        ftol=ftol,
        xtol=xtol,
        gtol=gtol,
        max_nfev=max_nfev,
        diff_step=diff_step,
        loss=loss,
        f_scale=f_scale,
    )
    fun, jac = _bind(fun, args, kwargs or {}), _bind(jac, args, kwargs or {})
    first = np.atleast_1d(fun(start.copy()))
    if first.ndim != 1:
        raise ValueError(f"`fun` must return at most 1-d array_like. Got shape {first.shape}.")
    check_size(len(first), n)
    derivative = jacobian_columns(fun, jac, len(first), n)
    model = Model(fun, first, n, None, derivative, settings.loss, settings.precision)
    observer = None if callback is None else read_callback(callback)
    batch = solve(model, first, start, None, box, settings, jac == "3-point", True, observer)

    x, status, _, trials, jacobians = batch.summary()
    verdict = verdict_of(status)
    residuals, jacobian = batch.residuals(), batch.jacobian()
    if settings.loss is None:
        squares, gradient = float(residuals @ residuals), residuals @ jacobian
    else:
        squares = settings.loss.misfit(residuals) ** 2
        gradient = settings.loss.linearise(residuals)[1] @ jacobian
    active = np.zeros(n, int) if box[0] is None else (x >= box[1]).astype(int) - (x <= box[0])
    result = OptimizeResult(
        message=verdict.message,
        success=verdict.status > 0,
        status=verdict.status,
        fun=residuals,
        x=x,
        cost=0.5 * squares,
        jac=jacobian,
        grad=gradient,
        optimality=np.abs(gradient[active * gradient >= 0]).max(initial=0),
        active_mask=active,
        nfev=trials,
        njev=jacobians,
    )
    if verbose:
        print(f"{result.message} Cost {result.cost:g} after {trials} evaluations.")
    return result


def leastsq(
    func: Callable[..., Any],
    x0: Any,
    args: Any = (),
    Dfun: Callable[..., Any] | None = None,
    full_output: bool = False,
    col_deriv: bool = False,
    ftol: float | str = "auto",
    xtol: float | str = "auto",
    gtol: float | str = "auto",
    maxfev: int = 0,
    epsfcn: float | None = None,
    factor: float = 100,
    diag: Any = None,
) -> tuple[Any, ...]:
    """Minimise ``sum(func(x)**2)``, as `scipy.optimize.leastsq` does.

    The default stopping rule is that of `least_squares`.

    Parameters
    ----------
    func : callable
        ``func(x, *args)`` returns at least as many residuals as there are parameters.
    x0 : array-like
    args : tuple
    Dfun : callable, optional
        The Jacobian, of shape (m, n), or (n, m) with `col_deriv`.
    full_output, col_deriv : bool
    ftol, xtol, gtol : float or "auto"
        Stop when the sum falls by under `ftol` of itself, the scaled step is under `xtol` of x,
        or no column of the Jacobian has a cosine above `gtol` with the residuals.
    maxfev : int
        The limit on calls of `func`. Zero allows 1500 + 100 n steps.
    epsfcn : float, optional
        The relative error of `func`, if it is above rounding.
    factor, diag
        Accepted and unused: they only choose a route to the same answer.

    Returns
    -------
    x : ndarray
    cov_x : ndarray or None
        With `full_output`: the inverse of J'J, or None after a failure. An undetermined parameter
        has infinity in its row and column.
    infodict : dict
        With `full_output`: `nfev`, `fvec`, `fjac`, `ipvt` and `qtf`.
    mesg : str
        With `full_output`.
    ier : int
        1 to 4 on success. Without `full_output` a failure also warns.
    """
    start = read_start(x0, "x0").ravel()
    args = args if isinstance(args, tuple) else (args,)
    settings = read_settings(
        "leastsq", True, ftol=ftol, xtol=xtol, gtol=gtol, maxfev=maxfev, epsfcn=epsfcn
    )
    func = _bind(func, args, {})
    first = np.asarray(func(start.copy())).ravel()
    m, n = len(first), len(start)
    if n > m:
        raise TypeError(
            f"Improper input: func input vector length N={n} must not exceed func output vector "
            f"length M={m}"
        )
    check_size(m, n)
    derivative = jacobian_columns(func, _bind(Dfun, args, {}), m, n, transposed=col_deriv)
    model = Model(func, first, n, None, derivative, None, settings.precision)
    batch = solve(model, first, start, None, (None, None), settings)

    x, status, evaluations, _, jacobians = batch.summary()
    verdict = verdict_of(status)
    if full_output:
        covariance = batch.covariance(True)[0] if verdict.status > 0 else None
        details = minpack_details(batch, evaluations, jacobians if derivative else None)
        return x, covariance, details, verdict.message, verdict.ier
    if verdict.status <= 0:
        warnings.warn(verdict.message, RuntimeWarning, stacklevel=2)
    return x, verdict.ier
