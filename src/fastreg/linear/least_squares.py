"""Ordinary least squares."""

from typing import Any, Self

import numpy as np
from scipy.linalg import svdvals
from sklearn.utils.validation import check_is_fitted

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_predict_input
from fastreg._core.parameters import check_flags, check_n_jobs, check_real
from fastreg.linear.design import make_design
from fastreg.linear.squares.estimator import SquaredLossModel
from fastreg.linear.squares.inference import Inference, fit_statistics
from fastreg.linear.squares.report import RegressionSummary
from fastreg.linear.squares.solve import ALWAYS_FACTORED, solve, solve_positive


class LinearRegression(SquaredLossModel):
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
    intercept_ : float or ndarray of shape (n_targets,)
    rank_ : int
        The rank of the centred X. Absent after a `positive` or an iterative fit.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        The singular values of the centred, weighted X, computed when read. Absent with `rank_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present if X had column names that are all strings.

    Examples
    --------
    >>> from fastreg import LinearRegression
    >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).coef_
    array([2.])
    """

    __module__ = "fastreg"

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
        check_flags(self, "fit_intercept", "copy_X", "positive")
        check_real(self, "tol", self.tol)
        check_n_jobs(self, self.n_jobs)
        problem, y = self._read(X, y, sample_weight, self.n_jobs)
        design = problem.design
        if self.positive:
            solution = solve_positive(problem, np.zeros(problem.Y.shape[1]))
        else:
            solution = solve(problem, 0.0)
        reduction, root = solution.reduction, solution.root
        self._statistics = None
        if reduction is not None:
            self._statistics = fit_statistics(problem, solution, reduction)
            self._rank: int | None = len(reduction.triangle)
            root = reduction.triangle
        else:
            self._rank = None if root is None else len(root) - problem.centred
        self._root, self._n_samples = root, design.n_samples
        self._store(solution, design.X, y, flat=y.ndim == 1)
        return self

    @property
    def rank_(self) -> int:
        if self._rank is None:
            raise AttributeError("rank_ and singular_ are absent after this kind of fit.")
        return self._rank

    @property
    def singular_(self) -> Floats:
        values = np.zeros(min(self._n_samples, self.n_features_in_))
        if self.rank_:
            values[: self.rank_] = svdvals(self._root)[: self.rank_]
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
        inference, predictions = self._inference(), self.predict(X)
        design = make_design(check_predict_input(self, X, sparse=True))
        return inference.interval(design, predictions, level, kind)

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
