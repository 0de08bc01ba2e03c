"""The lasso with its alpha chosen by cross-validation among the knots of the folds' paths."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import check_integer, check_n_jobs
from fastreg._core.precision import EPSILON
from fastreg._core.threads import parallel_map
from fastreg.linear.design import make_design
from fastreg.linear.folds import split_rows, splitter_router
from fastreg.linear.lars import LeastAngleModel
from fastreg.linear.lasso.held_out import Errors, HeldOutFold, prepare_folds
from fastreg.linear.lasso.least_angle import Knots, warn_if_short


class LassoLarsCV(LeastAngleModel):
    """`LassoLars` with alpha chosen by cross-validation.

    The candidates are the knots of all folds' paths, so there is no grid to choose.

    Parameters
    ----------
    cv : int, splitter or iterable, default=None
        The folds, as in scikit-learn; None is five unshuffled ones.
    max_n_alphas : int, default=1000
        Of more knots than this, every k-th is a candidate, for k = knots // max_n_alphas.
    n_jobs : int, default=None
        The most threads; None is the library's limit.
    verbose : bool or int, default=False
        Show a progress bar.
    fit_intercept, max_iter, positive
        As for `LassoLars`.
    precompute, eps, copy_X
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Attributes
    ----------
    alpha_ : float
        The chosen alpha.
    cv_alphas_ : ndarray of shape (n_candidates,)
        The candidates, from smallest to largest.
    mse_path_ : ndarray of shape (n_candidates, n_folds)
        The held-out mean squared errors.
    coef_, intercept_, alphas_, coef_path_, active_, n_iter_
        Of the `LassoLars` fit to all rows at ``alpha_``.
    """

    __module__ = "fastreg"

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        verbose: int = False,
        max_iter: int | None = None,
        precompute: Any = "auto",
        cv: Any = None,
        max_n_alphas: int = 1000,
        n_jobs: int | None = None,
        eps: float = EPSILON,
        copy_X: bool = True,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.verbose = verbose
        self.max_iter = max_iter
        self.precompute = precompute
        self.cv = cv
        self.max_n_alphas = max_n_alphas
        self.n_jobs = n_jobs
        self.eps = eps
        self.copy_X = copy_X
        self.positive = positive

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Choose alpha, then fit all rows with it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data.
        y : array-like of shape (n_samples,)
            Targets.
        **params
            For the splitter, such as ``groups``, if metadata routing is enabled.
        """
        self._max_steps()
        max_n_alphas = check_integer(self, "max_n_alphas", self.max_n_alphas)
        check_n_jobs(self, self.n_jobs)
        X, y, _ = check_fit_inputs(self, X, y, sparse=True)
        design = make_design(X, None, None, self.n_jobs)
        splits = split_rows(self, X, y, params)
        problem, folds = prepare_folds(design, y, splits, self.fit_intercept)

        def score(fold: HeldOutFold) -> tuple[Knots, Errors]:
            training = fold.problem()
            knots = self._trace(training, fold.n_rows, 0.0)
            return knots, fold.errors(training, knots.path)

        scores = parallel_map(score, folds, self.n_jobs, progress="folds" if self.verbose else None)
        alphas = np.unique(np.concatenate([knots.alphas for knots, _ in scores]))
        self.cv_alphas_ = alphas = alphas[:: max(1, len(alphas) // max_n_alphas)]
        self.mse_path_ = np.column_stack(
            [_errors_between_knots(alphas, knots.alphas, *errors) for knots, errors in scores]
        )
        self.alpha_ = alphas[self.mse_path_.mean(axis=1).argmin()]
        final = self._trace(problem, len(y), self.alpha_)
        self._store(problem, [final], X.dtype, whole_path=True)
        warn_if_short([final], self.alpha_)
        warn_if_short([knots for knots, _ in scores if knots.alphas[-1] > self.alpha_], None)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the extra arguments of ``fit`` to the splitter."""
        return splitter_router(self)


def _errors_between_knots(
    alphas: Floats, knots: Floats, squares: Floats, neighbours: Floats
) -> Floats:
    """The errors are linear between knots, so their mean square is a known quadratic."""
    if len(knots) == 1:
        return np.full(len(alphas), squares[0])
    k = np.clip(np.searchsorted(-knots, -alphas) - 1, 0, len(knots) - 2)
    t = np.clip((knots[k] - alphas) / (knots[k] - knots[k + 1]), 0.0, 1.0)
    return (1 - t) ** 2 * squares[k] + 2 * t * (1 - t) * neighbours[k] + t**2 * squares[k + 1]
