"""The elastic net and the lasso at one alpha."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import check_flags, check_real, reject
from fastreg._core.threads import parallel_map
from fastreg.linear.base import LinearModel
from fastreg.linear.design import make_design
from fastreg.linear.lasso.elastic import (
    Convergence,
    Settings,
    check_settings,
    solve_path,
    warn_unless_converged,
)
from fastreg.linear.lasso.problem import GramProblem, Problem, single_problem
from fastreg.linear.paths import check_start, enet_path, lasso_path
from fastreg.linear.streaming.estimator import Deferred, StreamingModel
from fastreg.linear.streaming.total import RowTotal


class ElasticNetModel(LinearModel):
    """What the elastic net shares with its cross-validated form."""

    fit_intercept: bool
    precompute: Any
    max_iter: int
    tol: float
    positive: bool
    selection: str
    penalty_factor: Any
    standardize: bool

    def _settings(self, n_features: int) -> Settings:
        check_flags(self, "fit_intercept", "copy_X", "positive", "standardize")
        if isinstance(self.precompute, str) and self.precompute != "auto":
            reject(self, "precompute", self.precompute, "a bool, 'auto' or an array")
        return check_settings(
            self,
            n_features,
            tol=self.tol,
            max_iter=self.max_iter,
            positive=self.positive,
            selection=self.selection,
            penalty_factor=self.penalty_factor,
            standardize=self.standardize,
        )

    def _solve(
        self,
        problem: Problem,
        settings: Settings,
        alpha: float,
        l1_ratio: float,
        dtype: Any,
        start: Floats | None = None,
    ) -> list[Convergence]:
        """Fit every target and store the result."""

        def solve(target: int) -> tuple[Floats, Convergence]:
            guess = None if start is None else start[target]
            path, report = solve_path(
                problem, settings, np.array([alpha]), l1_ratio, target=target, start=guess
            )
            return path.last(len(problem.square)), report

        targets = range(len(problem.yy))
        solutions = list(map(solve, targets)) if problem.is_small else parallel_map(solve, targets)
        coef, reports = np.array([row for row, _ in solutions]), [row for _, row in solutions]
        pick = 0 if len(reports) == 1 else slice(None)
        self.coef_ = coef.astype(dtype, copy=False)[pick]
        self.intercept_ = problem.intercept(coef).astype(dtype)[pick] if self.fit_intercept else 0.0
        self.dual_gap_ = np.array([report.gaps[0] for report in reports], dtype)[pick]
        self.n_iter_ = [int(report.rounds[0]) for report in reports][pick]
        return reports


class ElasticNet(ElasticNetModel, StreamingModel):
    """Least squares with L1 and L2 penalties.

    With penalty factors f, it minimises ::

        |y - X w - b|^2 / (2 n)
            + alpha * sum(f * (l1_ratio * |w| + (1 - l1_ratio) * w^2 / 2))

    A fit stops once the duality gap is at most ``tol * var(y)`` and no optimality condition is
    off by more than ``100 * tol`` of its penalty. Whenever it is cheap, which is nearly always,
    it goes on to the exact optimum.

    Parameters
    ----------
    alpha : float, default=1.0
        The strength of the penalty.
    l1_ratio : float, default=0.5
        The share of the penalty that is L1.
    fit_intercept : bool, default=True
        Whether to fit the unpenalised b.
    max_iter : int, default=1000
        The most rounds. A round checks all features and then minimises over a working set.
    tol : float, default=1e-4
        The tolerance of the stopping rule.
    warm_start : bool, default=False
        Start from the last fit's coefficients.
    positive : bool, default=False
        Keep the coefficients from being negative.
    penalty_factor : array-like of shape (n_features,), default=None
        Scales both penalties of each feature. It is used as given, and may be zero.
    standardize : bool, default=False
        Penalise as if each column had unit variance. ``coef_`` stays in the units of X.
    precompute, copy_X, random_state, selection
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients w. Targets are fitted separately.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The objective is at most this far above its minimum.
    n_iter_ : int or list of int
        The rounds taken.
    """

    __module__ = "fastreg"
    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    path = staticmethod(enet_path)
    dual_gap_: Any = Deferred()
    n_iter_: Any = Deferred()
    _solved = (*StreamingModel._solved, "dual_gap_", "n_iter_")
    _copies_columns = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        standardize: bool = False,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.standardize = standardize

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights, which act as repeated rows.
        check_input : bool, default=True
            Accepted for compatibility. The checks are cheap, and always made.
        """
        if self._fit_outside_memory(X, y, sample_weight):
            return self
        X, y, weights = check_fit_inputs(self, X, y, sample_weight, sparse=True, multi_output=True)
        design, Y = make_design(X, None, weights), y.reshape(len(y), -1)
        settings = self._check_for(X.shape[1], Y.shape[1])
        problem = single_problem(design, Y, self.fit_intercept, self.alpha * self.l1_ratio)
        self._fit_problem(problem, settings, X.dtype, y.ndim)
        self._keep(problem.summary, design, y)
        return self

    def _check_for(self, n_features: int, n_targets: int) -> Settings:
        check_real(self, "alpha", self.alpha)
        check_real(self, "l1_ratio", self.l1_ratio, 0, 1, ends="[]")
        check_flags(self, "warm_start")
        return self._settings(n_features)

    def _fit_total(self, total: RowTotal) -> None:
        settings = self._check_for(total.n_features, total.n_targets)
        problem = GramProblem(total.cross_products(), total.n_features, self.fit_intercept)
        self._fit_problem(problem, settings, total.dtype, total.y_ndim)

    def _fit_problem(self, problem: Problem, settings: Settings, dtype: Any, y_ndim: int) -> None:
        start = None
        if self.warm_start and "coef_" in self.__dict__:
            start = check_start("coef_ (for warm_start)", self.coef_, problem.xy.shape)
        reports = self._solve(problem, settings, float(self.alpha), self.l1_ratio, dtype, start)
        if self.fit_intercept and y_ndim == 2:
            self.intercept_ = np.atleast_1d(self.intercept_)
        warn_unless_converged(reports, stacklevel=4)

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a sparse matrix with a row for each target."""
        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Lasso(ElasticNet):
    """Least squares with an L1 penalty.

    With penalty factors f, it minimises ::

        |y - X w - b|^2 / (2 n) + alpha * sum(f * |w|)

    This is `ElasticNet` with ``l1_ratio=1``; it has the same other parameters, stopping rule and
    attributes.
    """

    __module__ = "fastreg"
    path = staticmethod(lasso_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        standardize: bool = False,
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
            penalty_factor=penalty_factor,
            standardize=standardize,
        )
