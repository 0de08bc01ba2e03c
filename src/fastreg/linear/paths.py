"""The elastic net and the lasso along a sequence of alphas."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import issparse
from tqdm import tqdm

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_fit_inputs, require_finite
from fastreg._core.parameters import check_real
from fastreg.linear.design import make_design
from fastreg.linear.lasso.elastic import (
    alpha_grid,
    check_alphas,
    check_settings,
    largest_l1,
    solve_path,
    warn_unless_converged,
)
from fastreg.linear.lasso.multi_task import multi_task_problem, solve_multi_task_path
from fastreg.linear.lasso.problem import path_problem


def enet_path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = 100,
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    tol: float = 1e-4,
    max_iter: int = 1000,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    random_state: Any = None,
    selection: str = "cyclic",
    do_screening: bool = True,
) -> tuple[Any, ...]:
    """Fit the elastic net, without an intercept, at each of several alphas.

    The objective and the stopping rule are those of `ElasticNet`. If y has two dimensions, the L1
    term is the sum over features of the norm of their coefficients, so that all targets select
    the same features.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Training data. It is not centred.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        Targets.
    l1_ratio : float, default=0.5
        The share of the penalty that is L1.
    eps : float, default=1e-3
        The smallest alpha of an automatic grid, over the largest.
    alphas : int or array-like, default=100
        The alphas, or how many to space geometrically below the one that zeroes all coefficients.
    coef_init : array-like of shape (n_features,) or (n_targets, n_features), default=None
        Where to start.
    verbose : bool or int, default=False
        Show a progress bar.
    return_n_iter : bool, default=False
        Also return the rounds taken.
    positive : bool, default=False
        Keep the coefficients from being negative. For one target only.
    tol, max_iter, penalty_factor
        As for `ElasticNet`; `penalty_factor` is for one target only.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights, which act as repeated rows.
    precompute, Xy, copy_X, check_input, random_state, selection, do_screening
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        From largest to smallest.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
        The coefficients at each alpha.
    dual_gaps : ndarray of shape (n_alphas,)
        The duality gap at each alpha.
    n_iters : list of int
        The rounds at each alpha, if `return_n_iter`.
    """
    y = y.toarray() if issparse(y) else y
    X, y, weights = check_fit_inputs(None, X, y, sample_weight, sparse=True, multi_output=True)
    design, p = make_design(X, None, weights), X.shape[1]
    l1_ratio = check_real("enet_path", "l1_ratio", l1_ratio, 0, 1, ends="[]")
    grid = check_alphas("enet_path", alphas, eps)
    settings = check_settings(
        "enet_path",
        p,
        tol=tol,
        max_iter=max_iter,
        positive=positive,
        selection=selection,
        penalty_factor=penalty_factor,
    )
    start = None if coef_init is None else check_start("coef_init", coef_init, (*y.shape[1:], p))

    if y.ndim == 1:
        problem = path_problem(design, y[:, None], fit_intercept=False)
        if isinstance(grid, int):
            grid = alpha_grid(largest_l1(problem, settings), l1_ratio, eps, grid)
        with _progress(verbose, len(grid)) as tick:
            path, report = solve_path(problem, settings, grid, l1_ratio, start=start, tick=tick)
        coefs = path.dense(p, X.dtype)
    else:
        if positive or penalty_factor is not None:
            option = "positive=True" if positive else "penalty_factor"
            raise ValueError(f"{option} is not allowed for multi-output (y.ndim != 1)")
        tasks = multi_task_problem(design, y)
        if isinstance(grid, int):
            top = np.hypot.reduce(tasks.xy, axis=0, initial=0).max() / tasks.weight
            grid = alpha_grid(top, l1_ratio, eps, grid)
        with _progress(verbose, len(grid)) as tick:
            coefs, report = solve_multi_task_path(tasks, settings, grid, l1_ratio, start, tick)

    warn_unless_converged([report])
    results = grid, coefs.astype(X.dtype, copy=False), report.gaps
    return (*results, report.rounds.tolist()) if return_n_iter else results


def lasso_path(X: Any, y: Any, **options: Any) -> tuple[Any, ...]:
    """Fit the lasso, without an intercept, at each of several alphas.

    This is `enet_path` with ``l1_ratio=1``; it takes the same options and returns the same.
    """
    return enet_path(X, y, l1_ratio=1.0, **options)


def check_start(name: str, coef: Any, shape: tuple[int, ...]) -> Floats:
    """Coefficients to start from, as a float64 array of the given shape."""
    start = np.array(coef, np.float64, order="C")
    if start.size != np.prod(shape) or start.shape[-1:] != shape[-1:]:
        raise ValueError(f"{name} has shape {start.shape}, but this fit needs {shape}.")
    require_finite(**{name: start})
    return start.reshape(shape)


@contextmanager
def _progress(verbose: int, total: int) -> Iterator[Callable[[], object] | None]:
    if verbose:
        with tqdm(total=total, desc="alphas") as bar:
            yield bar.update
    else:
        yield None
