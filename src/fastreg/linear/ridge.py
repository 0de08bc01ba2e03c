"""Ridge regression, for one penalty or a path of them."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import (
    check_flags,
    check_integer,
    check_option,
    check_penalties,
    check_real,
    reject,
)
from fastreg._core.precision import EPSILON
from fastreg._core.threads import blas_threads_for
from fastreg.linear.design import make_design
from fastreg.linear.squares.estimator import SquaredLossModel
from fastreg.linear.squares.nonnegative import solve_reduced_nonnegative
from fastreg.linear.squares.problem import Problem, Solution
from fastreg.linear.squares.quasi_newton import QuasiNewton
from fastreg.linear.squares.refinement import solve_each
from fastreg.linear.squares.solve import solve, solve_by_descent, solve_positive
from fastreg.linear.squares.spectrum import find_spectrum
from fastreg.linear.squares.tall import reduce_tall
from fastreg.linear.streaming.estimator import Deferred, StreamingModel
from fastreg.linear.streaming.total import RowTotal

_DESCENT_METHODS = {"lbfgs": "L-BFGS", "bfgs": "BFGS"}
# Up to this many columns, a summary costs about as much as one iteration.
_CHEAP_SUMMARY = 16
_WITHOUT_ITERATIONS = ("svd", "cholesky")
_SOLVERS = ("auto", *_WITHOUT_ITERATIONS, "lsqr", "sparse_cg", "sag", "saga", *_DESCENT_METHODS)


class Ridge(SquaredLossModel, StreamingModel):
    """Ridge regression: least squares plus ``alpha * sum(coef_**2)``.

    A drop-in for :class:`sklearn.linear_model.Ridge`. Dense and small sparse problems are solved
    directly. Iterative solvers stop when ``|gradient| / alpha``, which bounds the error, is below
    ``1e-8 * |coef_|``, or when the gradient is zero to rounding.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The non-negative penalty, or one for each target. The intercept is not penalised.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    copy_X : bool, default=True
        Has no effect: X is never changed.
    max_iter : int, default=None
        A limit on the iterations for each target.
    tol : float or "auto", default="auto"
        A number lets an iterative solver stop once the scaled gradient has fallen by that factor.
    solver : str, default="auto"
        "lbfgs" and "bfgs" run those quasi-Newton methods. "svd", "cholesky", "lsqr", "sparse_cg",
        "sag" and "saga" are routes to the same answer, and are treated as "auto".
    positive : bool, default=False
        Whether to keep the coefficients at or above zero.
    random_state : int or RandomState, default=None
        Has no effect: no solver is random.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term.
    n_iter_ : ndarray of shape (n_targets,) or None
        Iterations, with a direct solve counted as one. None if "svd" or "cholesky" was asked for.
    solver_ : {"cholesky", "sparse_cg", "lbfgs", "bfgs", "nnls"}
        The route taken; "cholesky" stands for any direct factorisation.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Present if X had column names that are all strings.

    Examples
    --------
    >>> from fastreg import Ridge
    >>> Ridge(alpha=2.0).fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([1.])
    """

    __module__ = "fastreg"
    n_iter_: Any = Deferred()
    solver_: Any = Deferred()
    _solved = (*StreamingModel._solved, "n_iter_", "solver_")

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float | str = "auto",
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative. A row of weight zero counts as absent.

        Returns
        -------
        self
        """
        if self._fit_outside_memory(X, y, sample_weight):
            return self
        tol = self._check_parameters()
        problem, y = self._read(X, y, sample_weight)
        k = problem.Y.shape[1]
        alpha = self._alpha_for(k)
        if self.solver in _DESCENT_METHODS:
            descent = QuasiNewton(_DESCENT_METHODS[self.solver], self.positive, tol, self.max_iter)
            solution = solve_by_descent(problem, np.full(k, alpha), descent)
        elif self.positive:
            solution = solve_positive(problem, np.full(k, alpha), tol, self.max_iter)
        else:
            solution = solve(problem, alpha, tol, self.max_iter)
        self._keep_solution(solution, problem.design.X.dtype, y.ndim)
        reduction = solution.reduction
        if reduction is None and problem.design.n_features <= min(_CHEAP_SUMMARY, len(y) - 1):
            reduction = reduce_tall(problem, float(np.min(alpha)), EPSILON)  # for partial_fit
        self._keep(reduction and reduction.summary, problem.design, y)
        return self

    def _check_for(self, n_features: int, n_targets: int) -> float | Floats:
        self._check_parameters()
        return self._alpha_for(n_targets)

    def _fit_total(self, total: RowTotal) -> None:
        alphas = np.full(total.n_targets, self._check_for(total.n_features, total.n_targets))
        reduction = total.reduce(self.fit_intercept, alphas.min())
        if self.positive:
            solution = solve_reduced_nonnegative(reduction, alphas)
        else:
            solution = solve_each(None, reduction, alphas)
        self._keep_solution(solution, total.dtype, total.y_ndim)

    def _keep_solution(self, solution: Solution, dtype: Any, y_ndim: int) -> None:
        k, counted = len(solution.coef), self.solver not in _WITHOUT_ITERATIONS
        self.n_iter_ = np.array(solution.iterations or [1] * k) if counted else None
        self.solver_ = solution.solver
        self._store(solution, dtype, y_ndim, flat=k == 1)

    def _check_parameters(self) -> float | None:
        """Return the tolerance, or None for the default rule."""
        check_flags(self, "fit_intercept", "copy_X", "positive")
        check_option(self, "solver", self.solver, _SOLVERS)
        if self.positive and self.solver == "bfgs":
            raise ValueError(
                "solver='bfgs' does not support positive fitting. Use 'auto' or 'lbfgs'."
            )
        if self.max_iter is not None:
            check_integer(self, "max_iter", self.max_iter)
        if self.random_state is not None and not isinstance(self.random_state, int):
            check_random_state(self.random_state)
        if isinstance(self.tol, str) and self.tol == "auto":
            return None
        return check_real(self, "tol", self.tol) or None

    def _alpha_for(self, n_targets: int) -> float | Floats:
        if isinstance(self.alpha, float | int):
            return check_real(self, "alpha", self.alpha)
        alphas = check_penalties(self, "alpha", self.alpha)
        if len(alphas) not in (1, n_targets):
            raise ValueError(
                "Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {n_targets}"
            )
        return float(alphas[0]) if len(alphas) == 1 else alphas


def ridge_path(
    X: Any, y: Any, alphas: Any, *, fit_intercept: bool = True, sample_weight: Any = None
) -> tuple[Floats, Floats, Floats]:
    """The solutions of `Ridge` for many penalties, from one factorisation.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
    alphas : array-like of shape (n_alphas,)
        Non-negative penalties, in any order.
    fit_intercept : bool, default=True
        Whether to fit an unpenalised intercept.
    sample_weight : float or array-like of shape (n_samples,), default=None

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        The penalties, in the order given.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
    intercepts : ndarray of shape (n_alphas,) or (n_targets, n_alphas)

    Examples
    --------
    >>> from fastreg import ridge_path
    >>> ridge_path([[0], [1], [2]], [1, 3, 5], [0, 2, 6])[1]
    array([[2. , 1. , 0.5]])
    """
    alphas = check_penalties("ridge_path", "alphas", alphas)
    if not isinstance(fit_intercept, bool | np.bool_):
        reject("ridge_path", "fit_intercept", fit_intercept, "True or False")
    X, y, weights = check_fit_inputs(None, X, y, sample_weight, sparse=True, multi_output=True)
    problem = Problem(make_design(X, None, weights), y.reshape(len(y), -1), bool(fit_intercept))
    with blas_threads_for(min(X.shape)):
        coefs, intercepts = find_spectrum(problem, alphas.min()).path(alphas)
    coefs, intercepts = np.moveaxis(coefs, 0, -1), intercepts.T
    return (alphas, coefs[0], intercepts[0]) if y.ndim == 1 else (alphas, coefs, intercepts)
