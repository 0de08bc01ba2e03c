"""Ordinary least squares."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import svd
from fastreg._core.inputs import check_predict_input
from fastreg._core.parameters import check_flags, check_n_jobs, check_real
from fastreg.linear.design import make_design
from fastreg.linear.squares.estimator import SquaredLossModel
from fastreg.linear.squares.inference import Inference, fit_statistics, statistics
from fastreg.linear.squares.nonnegative import solve_reduced_nonnegative
from fastreg.linear.squares.problem import Solution
from fastreg.linear.squares.refinement import solve_reduced
from fastreg.linear.squares.report import RegressionSummary
from fastreg.linear.squares.solve import ALWAYS_FACTORED, solve, solve_positive
from fastreg.linear.streaming.estimator import Deferred, StreamingModel
from fastreg.linear.streaming.total import RowTotal


class LinearRegression(SquaredLossModel, StreamingModel):
    """Least squares: minimises ``sum_i sample_weight_i * (y_i - x_i @ coef_ - intercept_)**2``.

    A drop-in for :class:`sklearn.linear_model.LinearRegression`. The fit is direct, in one pass
    over a well-conditioned X, and is otherwise refined with compensated sums. Columns count as
    dependent only if they are so within their own rounding, whatever their units; the solution
    of least norm is then returned. A large sparse X is solved by conjugate gradients, until the
    scaled gradient has fallen by 1e-13.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    copy_X : bool, default=True
        Has no effect: X is never changed.
    tol : float, default=1e-6
        Has no effect: neither the rank nor the accuracy depends on it.
    n_jobs : int, default=None
        The most threads to use. None is the library's limit.
    positive : bool, default=False
        Whether to keep the coefficients at or above zero.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term.
    rank_ : int
        The rank of the centred X. Absent after a `positive` or an iterative fit.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        The singular values of the centred, weighted X, computed when read. Absent with `rank_`.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Present if X had column names that are all strings.

    Examples
    --------
    >>> from fastreg import LinearRegression
    >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([2.])
    """

    __module__ = "fastreg"
    _statistics: Any = Deferred()
    _rank: Any = Deferred()
    _root: Any = Deferred()
    _n_samples: Any = Deferred()
    _solved = (*StreamingModel._solved, "_statistics", "_rank", "_root", "_n_samples")

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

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
        problem, y = self._read(X, y, sample_weight, self._check_parameters())
        design = problem.design
        if self.positive:
            solution = solve_positive(problem, np.zeros(problem.Y.shape[1]))
        else:
            solution = solve(problem, 0.0)
        reduction = solution.reduction
        self._keep_solution(solution, design.n_samples, design.X.dtype, y.ndim)
        if reduction is not None and not self.positive:
            self._statistics = fit_statistics(problem, solution, reduction)
        self._keep(reduction and reduction.summary, design, y)
        return self

    def _check_parameters(self) -> int | None:
        """Return the thread limit."""
        check_flags(self, "fit_intercept", "copy_X", "positive")
        check_real(self, "tol", self.tol)
        check_n_jobs(self, self.n_jobs)
        return self.n_jobs

    def _check_for(self, n_features: int, n_targets: int) -> None:
        self._check_parameters()

    def _fit_total(self, total: RowTotal) -> None:
        self._check_parameters()
        reduction = total.reduce(self.fit_intercept)
        if self.positive:
            solution = solve_reduced_nonnegative(reduction, np.zeros(total.n_targets))
        else:
            solution = solve_reduced(None, reduction)
        self._keep_solution(solution, total.n_rows, total.dtype, total.y_ndim)
        if not self.positive:
            squares = total.squared_errors(solution.coef, solution.intercept)
            self._statistics = statistics(solution, reduction, total.n_rows, squares)

    def _keep_solution(self, solution: Solution, n_samples: int, dtype: Any, y_ndim: int) -> None:
        self._statistics, self._root, self._n_samples = None, solution.root, n_samples
        if solution.reduction is not None and not self.positive:
            self._root = solution.reduction.triangle
            self._rank = len(self._root)
        else:
            self._rank = None if self._root is None else len(self._root) - self.fit_intercept
        self._store(solution, dtype, y_ndim, flat=y_ndim == 1)

    @property
    def rank_(self) -> int:
        if self._rank is None:
            raise AttributeError("rank_ and singular_ are absent after this kind of fit.")
        return self._rank

    @property
    def singular_(self) -> Floats:
        values = np.zeros(min(self._n_samples, self.n_features_in_))
        if self.rank_:
            values[: self.rank_] = svd(self._root, compute_uv=False)[: self.rank_]
        return values.astype(self.coef_.dtype)

    def summary(self, level: float = 0.95, *, target: int | None = None) -> RegressionSummary:
        """Standard errors, tests, intervals and measures of collinearity.

        The errors are taken to be independent, with variances inverse to the sample weights.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the intervals.
        target : int, optional
            The column of y to report on. Required if there are several.

        Returns
        -------
        RegressionSummary
            Prints as a table, and holds every number as an attribute.
        """
        inference = self._inference()
        default_names = [f"x{j}" for j in range(self.n_features_in_)]
        return inference.summary(getattr(self, "feature_names_in_", default_names), level, target)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "confidence"
    ) -> tuple[Floats, Floats]:
        """Intervals around the predictions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        level : float, default=0.95
            The probability that each interval covers its target.
        kind : {"confidence", "prediction"}, default="confidence"
            For the mean response, or for a new observation of weight one.

        Returns
        -------
        lower, upper : ndarray
            Shaped as the result of `predict`.
        """
        design = make_design(check_predict_input(self, X, sparse=True))
        return self._inference().interval(design, self.predict(X), level, kind)

    def _inference(self) -> Inference:
        check_is_fitted(self)
        if self._statistics is not None:
            return Inference(**self._statistics)
        if self._rank is not None:
            raise ValueError("Inference needs more rows than parameters.")
        raise ValueError(
            "Inference is not available with positive=True, whose estimates are not normally "
            f"distributed, nor for a sparse X of over {ALWAYS_FACTORED} columns that was solved by "
            "iteration."
        )
