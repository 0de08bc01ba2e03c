"""The lasso by least angle regression."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import check_flags, check_option, check_real
from fastreg._core.precision import EPSILON
from fastreg._core.threads import parallel_map
from fastreg.linear.base import LinearModel
from fastreg.linear.design import make_design
from fastreg.linear.lasso.least_angle import Knots, check_max_steps, trace_knots, warn_if_short
from fastreg.linear.lasso.problem import Problem, path_problem


def lars_path(
    X: Any,
    y: Any,
    Xy: Any = None,
    *,
    Gram: Any = None,
    max_iter: int | None = None,
    alpha_min: float = 0,
    method: str = "lar",
    copy_X: bool = True,
    eps: float = EPSILON,
    copy_Gram: bool = True,
    verbose: int = 0,
    return_path: bool = True,
    return_n_iter: bool = False,
    positive: bool = False,
) -> tuple[Any, ...]:
    """Compute the knots of the least angle or lasso path, without an intercept.

    Between knots the coefficients are linear in alpha. With ``method="lasso"`` they minimise
    ``|y - X w|^2 / (2 n) + alpha * |w|_1``.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Training data. It is not centred.
    y : array-like of shape (n_samples,)
        Targets.
    max_iter : int, default=None
        The most steps; None runs to `alpha_min`.
    alpha_min : float, default=0
        Where the path ends.
    method : {"lar", "lasso"}, default="lar"
        With "lasso", a feature leaves when its coefficient reaches zero.
    return_path : bool, default=True
        Return every knot, or only the last.
    return_n_iter : bool, default=False
        Also return the number of steps.
    positive : bool, default=False
        Keep the coefficients from being negative. For "lasso" only.
    Xy, Gram, copy_X, eps, copy_Gram, verbose
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Returns
    -------
    alphas : ndarray of shape (n_steps + 1,)
        The knots, from largest to smallest.
    active : list of int
        The features active at the end, in order of entry.
    coefs : ndarray of shape (n_features, n_steps + 1)
        The coefficients at each knot; of shape (n_features,) without `return_path`.
    n_iter : int
        The number of steps, if `return_n_iter`.
    """
    check_option("lars_path", "method", method, ("lar", "lasso"))
    if positive and method == "lar":
        raise ValueError("Positive constraint not supported for 'lar' coding method.")
    if X is None:
        raise ValueError("X cannot be None: lars_path works from X and y, not from Gram and Xy.")
    alpha_min = check_real("lars_path", "alpha_min", alpha_min)
    max_steps = check_max_steps("lars_path", max_iter)
    X, y, _ = check_fit_inputs(None, X, y, sparse=True)
    problem = path_problem(make_design(X), y[:, None], fit_intercept=False)
    knots = trace_knots(
        problem, len(y), alpha_min, max_steps, positive=positive, lasso=method == "lasso"
    )
    warn_if_short([knots], None)
    alphas = knots.alphas.astype(X.dtype)
    if return_path:
        results = alphas, knots.active, knots.path.dense(X.shape[1], X.dtype)
    else:
        results = alphas[-1:], knots.active, knots.path.last(X.shape[1]).astype(X.dtype)
    return (*results, len(alphas) - 1) if return_n_iter else results


class LeastAngleModel(LinearModel):
    """What `LassoLars` shares with its cross-validated form."""

    method = "lasso"
    fit_intercept: bool
    positive: bool
    max_iter: int | None
    eps: float

    def _max_steps(self) -> int:
        check_flags(self, "fit_intercept", "copy_X", "positive")
        check_real(self, "eps", self.eps)
        return check_max_steps(self, self.max_iter)

    def _trace(self, problem: Problem, n_rows: int, alpha: float, target: int = 0) -> Knots:
        max_rank = n_rows - self.fit_intercept
        return trace_knots(
            problem, max_rank, alpha, self._max_steps(), positive=self.positive, target=target
        )

    def _store(self, problem: Problem, paths: list[Knots], dtype: Any, whole_path: bool) -> None:
        p, pick = len(problem.square), 0 if len(paths) == 1 else slice(None)
        coef = np.array([knots.path.last(p) for knots in paths])
        first = 0 if whole_path else -1
        self.alphas_ = [knots.alphas[first:].astype(dtype) for knots in paths][pick]
        self.n_iter_ = [len(knots.alphas) - 1 for knots in paths][pick]
        self.active_ = [knots.active for knots in paths][pick]
        if whole_path:
            self.coef_path_ = [knots.path.dense(p, dtype) for knots in paths][pick]
        elif hasattr(self, "coef_path_"):
            del self.coef_path_
        self.coef_ = coef.astype(dtype)[pick]
        self.intercept_ = problem.intercept(coef).astype(dtype)[pick] if self.fit_intercept else 0.0


class LassoLars(LeastAngleModel):
    """The lasso, solved by following its piecewise linear path down to `alpha`.

    It minimises ``|y - X w - b|^2 / (2 n) + alpha * |w|_1`` exactly, tied and dependent columns
    included.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty.
    fit_intercept : bool, default=True
        Whether to fit the unpenalised b.
    max_iter : int, default=None
        The most steps; None runs to `alpha`. Stopping short raises a ``ConvergenceWarning``.
    fit_path : bool, default=True
        Keep the whole path in ``coef_path_``.
    positive : bool, default=False
        Keep the coefficients from being negative.
    jitter : float, default=None
        Add uniform noise up to this size to y. Ties do not need it.
    random_state : int or RandomState, default=None
        Seeds the jitter.
    verbose, precompute, eps, copy_X
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients w.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    alphas_ : ndarray of shape (n_steps + 1,)
        The knots. This and the next three are lists if there are several targets.
    coef_path_ : ndarray of shape (n_features, n_steps + 1)
        The coefficients at each knot.
    active_ : list of int
        The features active at the end, in order of entry.
    n_iter_ : int
        The number of steps.
    """

    __module__ = "fastreg"

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        verbose: int = False,
        precompute: Any = "auto",
        max_iter: int | None = None,
        eps: float = EPSILON,
        copy_X: bool = True,
        fit_path: bool = True,
        positive: bool = False,
        jitter: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.precompute = precompute
        self.max_iter = max_iter
        self.eps = eps
        self.copy_X = copy_X
        self.fit_path = fit_path
        self.positive = positive
        self.jitter = jitter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, Xy: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        Xy : array-like, default=None
            Accepted for compatibility; X'y is always computed.
        """
        alpha = check_real(self, "alpha", self.alpha)
        check_flags(self, "fit_path")
        self._max_steps()
        X, y, _ = check_fit_inputs(self, X, y, sparse=True, multi_output=True)
        Y = y.reshape(len(y), -1)
        if self.jitter is not None:
            jitter = check_real(self, "jitter", self.jitter)
            Y = Y + check_random_state(self.random_state).uniform(high=jitter, size=(len(y), 1))
        problem = path_problem(make_design(X), Y, self.fit_intercept)
        paths = parallel_map(lambda k: self._trace(problem, len(y), alpha, k), range(Y.shape[1]))
        self._store(problem, paths, X.dtype, self.fit_path)
        if self.fit_intercept and y.ndim == 2:
            self.intercept_ = np.atleast_1d(self.intercept_)
        warn_if_short(paths, alpha)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
