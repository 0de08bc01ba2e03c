"""The elastic net and the lasso with their penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter

from fastreg._core.arrays import Floats, is_dask
from fastreg._core.chunks import ChunkedRows
from fastreg._core.inputs import check_fit_inputs
from fastreg._core.parameters import check_flags, check_n_jobs, check_option, check_real, reject
from fastreg._core.threads import parallel_map
from fastreg.linear.design import make_design
from fastreg.linear.elastic_net import ElasticNetModel
from fastreg.linear.folds import split_rows, splitter_router
from fastreg.linear.lasso.elastic import (
    Convergence,
    alpha_grid,
    check_alphas,
    largest_l1,
    solve_path,
    warn_unless_converged,
)
from fastreg.linear.lasso.held_out import HeldOutFold, gram_fold, prepare_folds
from fastreg.linear.lasso.problem import GramProblem, Problem
from fastreg.linear.paths import enet_path, lasso_path
from fastreg.linear.streaming.sources import chunked_folds


class CrossValidatedElasticNet(ElasticNetModel):
    """What `ElasticNetCV` and `LassoCV` share."""

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        standardize: bool = False,
        rule: str = "min",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.rule = rule

    def _l1_ratios(self) -> list[float]:
        return [1.0]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, then fit all rows with it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data.
        y : array-like of shape (n_samples,)
            Targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights, for both fitting and scoring.
        **params
            For the splitter, such as ``groups``, if metadata routing is enabled.
        """
        ratios, given = self._l1_ratios(), check_alphas(self, self.alphas, self.eps)
        check_option(self, "rule", self.rule, ("min", "1se"))
        check_n_jobs(self, self.n_jobs)
        check_flags(self, "fit_intercept")
        problem, folds, dtype = self._prepare(X, y, sample_weight, params)
        settings = self._settings(len(problem.square))
        if isinstance(given, int):
            top = largest_l1(problem, settings)
            grids = np.array([alpha_grid(top, ratio, self.eps, given) for ratio in ratios])
        else:
            grids = np.tile(given, (len(ratios), 1))

        def score(task: tuple[int, HeldOutFold]) -> tuple[Floats, Convergence]:
            k, fold = task
            training = fold.problem()
            path, report = solve_path(training, settings, grids[k], ratios[k])
            return fold.errors(training, path)[0], report

        tasks = [(k, fold) for k in range(len(ratios)) for fold in folds]
        scores = parallel_map(score, tasks, self.n_jobs, progress="folds" if self.verbose else None)
        errors = np.reshape([mse for mse, _ in scores], (len(ratios), len(folds), -1))
        best_ratio, best_alpha = _choose(errors, self.rule)

        self.mse_path_ = np.squeeze(errors.transpose(0, 2, 1))
        self.alphas_ = grids if isinstance(given, int) and len(ratios) > 1 else grids[0]
        self.alpha_ = grids[best_ratio, best_alpha]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best_ratio]
        reports = self._solve(problem, settings, self.alpha_, ratios[best_ratio], dtype)
        warn_unless_converged(reports + [report for _, report in scores])
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]
    ) -> tuple[Problem, list[HeldOutFold], Any]:
        """The problem of all rows, the folds, and the precision of X."""
        if not is_dask(X):
            X, y, weights = check_fit_inputs(self, X, y, sample_weight, sparse=True)
            design = make_design(X, None, weights, self.n_jobs)
            splits = split_rows(self, X, y, params)
            return *prepare_folds(design, y, splits, self.fit_intercept), X.dtype
        rows = ChunkedRows(self, X, y, sample_weight)
        if rows.n_targets != 1:
            raise ValueError(f"y should be a 1d array, but it has {rows.n_targets} columns.")
        pairs, total = chunked_folds(rows, self.cv, params)
        folds = [
            gram_fold(
                train.cross_products(), test.cross_products(), self.fit_intercept, train.n_rows
            )
            for train, test in pairs
        ]
        whole = GramProblem(total.cross_products(), rows.n_features, self.fit_intercept)
        return whole, folds, total.dtype

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the extra arguments of ``fit`` to the splitter."""
        return splitter_router(self).add_self_request(self)


def _choose(errors: Floats, rule: str) -> tuple[int, int]:
    """The positions of the L1 ratio and the alpha; `errors` has shape (ratios, folds, alphas)."""
    means = errors.mean(axis=1)
    ratio, alpha = divmod(int(means.argmin()), means.shape[1])
    n_folds = errors.shape[1]
    if rule == "1se":
        if n_folds < 2:
            raise ValueError("rule='1se' needs at least two folds to estimate a standard error.")
        at_best, unit = errors[ratio, :, alpha], means[ratio, alpha] or 1.0
        standard_error = unit * np.std(at_best / unit, ddof=1) / np.sqrt(n_folds)
        alpha = int(np.argmax(means[ratio] <= means[ratio, alpha] + standard_error))
    return ratio, alpha


class LassoCV(CrossValidatedElasticNet):
    """`Lasso` with alpha chosen by cross-validation.

    Parameters
    ----------
    eps : float, default=1e-3
        The smallest alpha of an automatic grid, over the largest.
    alphas : int or array-like, default=100
        The alphas, or how many to space geometrically below the one that zeroes all penalised
        coefficients.
    cv : int, splitter or iterable, default=None
        The folds, as in scikit-learn; None is five unshuffled ones. A fold whose training or
        test rows have no weight is left out.
    rule : {"min", "1se"}, default="min"
        Take the alpha of least mean error, or the largest within one standard error of that.
    verbose : bool or int, default=False
        Show a progress bar.
    n_jobs : int, default=None
        The most threads; None is the library's limit.
    standardize : bool, default=False
        Penalise as if each column had unit variance, measured within each training fold.
    fit_intercept, max_iter, tol, positive, penalty_factor
        As for `ElasticNet`.
    precompute, copy_X, random_state, selection
        Accepted for compatibility with scikit-learn. They do not change the answer.

    Attributes
    ----------
    alpha_ : float
        The chosen alpha.
    alphas_ : ndarray of shape (n_alphas,)
        The grid, from largest to smallest.
    mse_path_ : ndarray of shape (n_alphas, n_folds)
        The held-out mean squared errors.
    coef_, intercept_, dual_gap_, n_iter_
        Of the fit to all rows at ``alpha_``.
    """

    __module__ = "fastreg"
    path = staticmethod(lasso_path)


class ElasticNetCV(CrossValidatedElasticNet):
    """`ElasticNet` with alpha and the L1 ratio chosen by cross-validation.

    It has the parameters and attributes of `LassoCV`, and those below. With several ratios,
    ``mse_path_`` and an automatic ``alphas_`` gain a first axis for them, and ``rule="1se"``
    moves along the alphas of the best ratio.

    Parameters
    ----------
    l1_ratio : float or array-like, default=0.5
        The shares of the penalty that are L1, to choose among.

    Attributes
    ----------
    l1_ratio_ : float
        The chosen ratio.
    """

    __module__ = "fastreg"
    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        penalty_factor: Any = None,
        standardize: bool = False,
        rule: str = "min",
    ) -> None:
        super().__init__(
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
            penalty_factor=penalty_factor,
            standardize=standardize,
            rule=rule,
        )
        self.l1_ratio = l1_ratio

    def _l1_ratios(self) -> list[float]:
        ratios = np.atleast_1d(self.l1_ratio).tolist()
        if not ratios:
            reject(self, "l1_ratio", self.l1_ratio, "one or more floats")
        return [check_real(self, "l1_ratio", ratio, 0, 1, ends="[]") for ratio in ratios]
