"""`curve_fit`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import OptimizeWarning

from fastreg._core.arrays import Floats
from fastreg.optimize.arguments import NO_BOUNDS, read_box, read_callback, read_reals, read_start
from fastreg.optimize.buffers import real_array
from fastreg.optimize.curve_data import (
    apply_nan_policy,
    count_parameters,
    default_start,
    read_sigma,
    read_xdata,
)
from fastreg.optimize.fit_settings import (
    Settings,
    check_feasible,
    check_method,
    check_size,
    jacobian_columns,
    minpack_details,
    read_settings,
    solve,
    verdict_of,
)
from fastreg.optimize.models import Curve

_DEFAULTS = Settings()
_HINTS = {"factor", "diag", "x_scale", "tr_solver", "tr_options", "jac_sparsity", "workers"}
_HANDLED_HERE = {"col_deriv", "callback", "verbose"}


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = NO_BOUNDS,
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Minimise ``sum(((f(xdata, *p) - ydata) / sigma)**2)``, as `scipy.optimize.curve_fit` does.

    By default the fit stops when every parameter is within about 3e-7 of its size and a
    thousandth of its standard error from the minimum, or as near as rounding allows.

    Parameters
    ----------
    f : callable
        The model, ``f(xdata, *parameters)``.
    xdata : array-like or object
    ydata : array-like of shape (m,)
    p0 : array-like of shape (n,), optional
        The start. By default ones, or a point within the bounds.
    sigma : float, array-like of shape (m,) or (m, m), optional
        The standard deviations of `ydata`, or its covariance matrix.
    absolute_sigma : bool
        Take `sigma` as it is, instead of scaling it to match the residuals.
    check_finite : bool, optional
        Refuse NaN and infinity in the data. True by default unless there is a `nan_policy`.
    bounds : scipy.optimize.Bounds or (lower, upper)
        Equal bounds fix a parameter.
    method : {"lm", "trf", "dogbox"}, optional
        All run Levenberg-Marquardt. As in SciPy, "lm" refuses bounds.
    jac : callable or {"2-point", "3-point", "cs"}, optional
        ``jac(xdata, *parameters)`` of shape (m, n), or how to estimate it.
    full_output : bool
    nan_policy : {"raise", "omit"}, optional
    **kwargs
        Options of `leastsq` or `least_squares`, such as `maxfev`, `ftol`, `loss` and `f_scale`.

    Returns
    -------
    popt : ndarray of shape (n,)
    pcov : ndarray of shape (n, n)
        A parameter that the data do not determine has infinity in its row and column, and is
        named in an `OptimizeWarning`.
    infodict, mesg, ier
        With `full_output`, as from `leastsq`.

    Raises
    ------
    ValueError
        If the data are unusable, or the model is not finite at `p0`.
    RuntimeError
        If the fit does not converge.
    """
    if p0 is None:
        n = count_parameters(f)
        box = read_box(bounds, n)
        start = default_start(n, box)
    else:
        start = read_start(p0, "p0").ravel()
        n = len(start)
        box = read_box(bounds, n)
    if method is None:
        method = "lm" if box[0] is None else "trf"
    check_method(method, box)
    check_feasible(start, box)
    settings = _read_options(method, kwargs) if kwargs else _DEFAULTS

    if check_finite is None:
        check_finite = nan_policy is None
    xdata, ydata = read_xdata(xdata, check_finite), read_reals(ydata, "ydata", check_finite)
    if nan_policy is not None:
        xdata, ydata, sigma = apply_nan_policy(nan_policy, xdata, ydata, sigma)
    if ydata.size == 0:
        raise ValueError("`ydata` must not be empty!")

    first = np.asarray(f(xdata, *start))
    if first.shape != ydata.shape:
        f, first, ydata = _broadcast(f, first, ydata)
    m = ydata.size
    if n > m and method == "lm":
        raise TypeError(
            f"The number of func parameters={n} must not exceed the number of data points={m}"
        )
    check_size(m, n)
    first, target = first.ravel(), ydata.ravel()
    weights, root = (None, None) if sigma is None else read_sigma(sigma, ydata.shape, m)
    derivative = None
    if jac is not None:
        derivative = _derivative(f, jac, xdata, m, n, weights, root, kwargs.get("col_deriv", False))
    if weights is not None:
        target = target * weights
    elif root is not None:
        f, first, target = _decorrelated(f, root), _whiten(root, first), _whiten(root, target)

    model = Curve(xdata, f, first, n, weights, derivative, settings.loss, settings.precision)
    observer = read_callback(kwargs["callback"]) if kwargs.get("callback") else None
    batch = solve(model, first, start, target, box, settings, jac == "3-point", False, observer)
    popt, status, evaluations, _, jacobians = batch.summary()
    verdict = verdict_of(status)
    if verdict.status <= 0:
        raise RuntimeError("Optimal parameters not found: " + verdict.message)
    pcov, is_finite = batch.covariance(absolute_sigma)
    if not is_finite:
        unknown = np.flatnonzero(~np.isfinite(pcov.diagonal())).tolist()
        message = (
            "Covariance of the parameters could not be estimated: the data do not determine the "
            f"variance of those at positions {unknown}."
        )
        warnings.warn(message, OptimizeWarning, stacklevel=2)
    if not full_output:
        return popt, pcov
    details = minpack_details(batch, evaluations, jacobians if derivative else None)
    return popt, pcov, details, verdict.message, verdict.ier if method == "lm" else verdict.status


def _read_options(method: str, kwargs: dict[str, Any]) -> Settings:
    if "args" in kwargs:
        raise ValueError("'args' is not a supported keyword argument.")
    options = {name: kwargs[name] for name in kwargs.keys() - _HINTS - _HANDLED_HERE}
    if method != "lm" and "max_nfev" not in options:
        options["max_nfev"] = options.pop("maxfev", None) or None
    return read_settings("curve_fit", method == "lm", **options)


def _broadcast(f: Callable[..., Any], first: Any, ydata: Floats) -> tuple[Any, Any, Floats]:
    """Let a constant model, or a single y, stand for every point."""
    real_array(first[()], "The model")
    if first.size != 1 and ydata.size != 1:
        if first.squeeze().shape == ydata.squeeze().shape:
            return f, first, ydata
        raise ValueError(f"The model returns shape {first.shape}, but `ydata` has {ydata.shape}.")
    if ydata.size == 1:
        return f, first, np.full(first.shape, ydata.item())
    ones = np.ones(ydata.size, first.dtype)
    return lambda *arguments: f(*arguments) * ones, first.ravel() * ones, ydata


def _whiten(root: Floats, values: Any) -> Any:
    return solve_triangular(root, values, lower=True, check_finite=False)


def _decorrelated(f: Callable[..., Any], root: Floats) -> Callable[..., Any]:
    return lambda *arguments: _whiten(root, np.ravel(f(*arguments)))


def _derivative(
    f: Callable[..., Any],
    jac: Any,
    xdata: Any,
    m: int,
    n: int,
    weights: Floats | None,
    root: Floats | None,
    transposed: bool,
) -> Callable[[Floats], Any] | None:
    given = (lambda p: jac(xdata, *p)) if callable(jac) else jac
    columns = jacobian_columns(lambda p: f(xdata, *p), given, m, n, transposed=transposed)
    if columns is not None and weights is not None:
        return lambda p: columns(p) * weights
    if columns is not None and root is not None:
        return lambda p: _whiten(root, columns(p).T).T
    return columns
