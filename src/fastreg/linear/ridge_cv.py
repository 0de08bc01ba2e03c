"""Ridge regression with its penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from fastreg._core.arrays import Floats, Indices, is_dask
from fastreg._core.chunks import ChunkedRows
from fastreg._core.inputs import reject_underflow, require_finite
from fastreg._core.parameters import check_flags, check_option, check_penalties, reject
from fastreg._core.precision import SMALLEST_SQUARE
from fastreg._core.scans import largest_size
from fastreg._core.scores import r_squared
from fastreg._core.threads import blas_threads_for
from fastreg.linear.design import make_design
from fastreg.linear.folds import as_slice, split_rows, splitter_router
from fastreg.linear.ridge import Ridge
from fastreg.linear.scorers import Identity, for_rows, scorer_arguments
from fastreg.linear.squares.estimator import SquaredLossModel
from fastreg.linear.squares.k_fold import Fits, FoldFits
from fastreg.linear.squares.leave_one_out import LeaveOneOut, alpha_batches
from fastreg.linear.squares.problem import Problem, Solution
from fastreg.linear.squares.refinement import solve_each
from fastreg.linear.squares.spectrum import find_spectrum
from fastreg.linear.streaming.ridge_scores import k_fold_scores, leave_one_out_squares
from fastreg.linear.streaming.sources import chunked_folds, chunked_total

_NEGATIVE_MSE = "neg_mean_squared_error"


class RidgeCV(SquaredLossModel):
    """`Ridge` at the penalty with the best cross-validated score.

    A drop-in for :class:`sklearn.linear_model.RidgeCV`. All penalties share one singular value
    decomposition for each training set, and leave-one-out needs only that of all rows. The
    scores are exact, whatever the units of the columns. The first of equal scores wins.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,), default=(0.1, 1.0, 10.0)
        The penalties to try: positive, or also zero if `cv` is given.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    scoring : str or callable, default=None
        A scikit-learn scorer. By default the negative mean squared error for leave-one-out, and
        R^2 with `cv`.
    cv : int, splitter or iterable, default=None
        None is leave-one-out, and a number that many consecutive folds.
    gcv_mode : {"auto", "svd", "eigen"}, default=None
        Has no effect: the decomposition is chosen by the shape and conditioning of X.
    store_cv_results : bool, default=False
        Whether to keep `cv_results_`. Only for leave-one-out.
    alpha_per_target : bool, default=False
        Whether each target gets its own penalty. Only for leave-one-out.

    Attributes
    ----------
    alpha_, best_score_ : float or ndarray of shape (n_targets,)
        The chosen penalty and its score.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        The weighted squared leave-one-out errors, or with `scoring` the predictions.
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Present if X had column names that are all strings.

    Examples
    --------
    >>> from fastreg import RidgeCV
    >>> RidgeCV().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).alpha_
    0.1
    """

    __module__ = "fastreg"

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, and fit all rows with it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights of the fits and the scores. A row of weight zero counts as absent.
        **params
            Metadata for the splitter and the scorer, such as ``groups``. Needs metadata routing.

        Returns
        -------
        self
        """
        alphas = self._check_parameters()
        if is_dask(X):
            return self._fit_chunks(ChunkedRows(self, X, y, sample_weight), alphas, params)
        problem, y = self._read(X, y, sample_weight)
        k, weights = problem.Y.shape[1], problem.design.weights
        _check_squares(largest_size(y))
        score_params = scorer_arguments(self, weights, params)
        with blas_threads_for(min(problem.design.X.shape), threaded_from=0):
            if self.cv is None:
                fits, scores = self._leave_one_out(problem, y, alphas, score_params)
            else:
                folds = FoldFits(problem, split_rows(self, X, y, params), alphas)
                if self.scoring is None:
                    scores = folds.mean_r_squared(alphas)
                else:
                    scores = self._score_folds(folds, X, y, alphas, score_params)
                fits = folds.whole()
            solution = fits.solve(self._choose(alphas, scores, k))
        self._store(solution, problem.design.X.dtype, y.ndim, flat=k == 1)
        return self

    def _fit_chunks(self, rows: ChunkedRows, alphas: Floats, params: dict[str, Any]) -> Self:
        if self.store_cv_results or params or self.scoring not in (None, "r2", _NEGATIVE_MSE):
            raise ValueError(
                "With Dask data the rows' own errors stay on the workers, so RidgeCV cannot store "
                f"them or take metadata, and scoring must be None, 'r2' or '{_NEGATIVE_MSE}'."
            )
        k, centred = rows.n_targets, self.fit_intercept
        if self.cv is not None:
            folds, total = chunked_folds(rows, self.cv, params)
            scores = k_fold_scores(folds, total, centred, alphas, self.scoring != _NEGATIVE_MSE)
        else:
            total = chunked_total(rows)
            _require_two_rows(total.n_rows)
            squares = leave_one_out_squares(rows, total, centred, alphas)
            count = total.summary.weight if self.scoring else total.n_rows
            scores = r_squared(squares, total.scatter) if self.scoring == "r2" else -squares / count
            scores = scores if self.alpha_per_target and k > 1 else scores.mean(axis=1)
        _check_squares(np.abs(total.summary.factor[:, -k:]).max())
        self.__dict__.pop("cv_results_", None)
        chosen = self._choose(alphas, scores, k)
        solution = solve_each(None, total.reduce(centred, chosen.min()), chosen)
        self._store(solution, total.dtype, total.y_ndim, flat=k == 1)
        return self

    def _choose(self, alphas: Floats, scores: Floats, n_targets: int) -> Floats:
        """Set ``alpha_`` and ``best_score_``, and return each target's penalty."""
        if np.isnan(scores).all(axis=0).any():
            raise ValueError("The score is NaN for every alpha, so none can be chosen.")
        best = np.nanargmax(scores, axis=0)
        if scores.ndim == 2:
            self.alpha_, self.best_score_ = alphas[best], scores[best, np.arange(n_targets)]
        else:
            self.alpha_, self.best_score_ = float(alphas[best]), float(scores[best])
        return np.full(n_targets, self.alpha_)

    def _check_parameters(self) -> Floats:
        check_flags(self, "fit_intercept", "store_cv_results", "alpha_per_target")
        check_option(self, "gcv_mode", self.gcv_mode, (None, "auto", "svd", "eigen"))
        scoring = self.scoring
        named = isinstance(scoring, str) and scoring in get_scorer_names()
        if not (scoring is None or named or callable(scoring)):
            reject(self, "scoring", scoring, "None, the name of a scorer or a callable")
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        return check_penalties(self, "alphas", self.alphas, allow_zero=self.cv is not None)

    def _leave_one_out(
        self, problem: Problem, y: Floats, alphas: Floats, score_params: dict[str, Any]
    ) -> tuple[Fits, Floats]:
        """The fits, and the scores with a row for each penalty and maybe a column per target."""
        present, kept = _without_absent_rows(problem)
        _require_two_rows(len(kept.Y))
        spectrum = find_spectrum(kept, alphas.min())
        left_out, (n, k) = LeaveOneOut(kept, spectrum), problem.Y.shape
        per_target = self.alpha_per_target and k > 1
        self.__dict__.pop("cv_results_", None)
        if self.scoring is None and not self.store_cv_results:
            scores = -left_out.squared_errors(alphas) / len(kept.Y)
            return spectrum, scores if per_target else scores.mean(axis=1)

        scorer = None if self.scoring is None else check_scoring(self, self.scoring)
        roots, X = kept.design.root_weights, problem.design.X
        stored = np.empty((n, k, len(alphas)), X.dtype) if self.store_cv_results else None
        each_score = []
        for number, errors in enumerate(left_out.errors(alphas)):
            results = np.zeros((n, k))
            if scorer is None:
                results[present] = errors**2
                each_score.append(-results.sum(axis=0) / len(errors))
            else:
                results[present] = kept.Y - (errors if roots is None else errors / roots[:, None])
                if len(errors) < n:
                    coef, intercepts = spectrum.path(alphas[[number]])
                    results[~present] = X[~present] @ coef[0].T + intercepts[0]
                pairs = (
                    zip(results.T, y.T, strict=True)
                    if per_target
                    else [(results.reshape(y.shape), y)]
                )
                each_score.append([scorer(Identity(), *pair, **score_params) for pair in pairs])
            if stored is not None:
                stored[:, :, number] = results
        if stored is not None:
            self.cv_results_ = stored.reshape(*y.shape, -1)
        scores = np.array(each_score)
        return spectrum, scores if per_target else scores.mean(axis=1)

    def _score_folds(
        self, folds: FoldFits, X: Any, y: Floats, alphas: Floats, score_params: dict[str, Any]
    ) -> Floats:
        """The mean over the folds of the user's scorer, which gets a fitted `Ridge`."""
        scorer, design = check_scoring(self, self.scoring), folds.problem.design
        k, is_frame = folds.problem.Y.shape[1], hasattr(self, "feature_names_in_")
        names = {key: value for key, value in vars(self).items() if key.endswith("_in_")}

        def score(fits: Fits, test: Indices) -> Floats:
            rows = _safe_indexing(X, test) if is_frame else design.X[as_slice(test)]
            params = {key: for_rows(value, test, len(y)) for key, value in score_params.items()}
            scores = []
            for batch in alpha_batches(len(alphas), k * design.n_features):
                for alpha, *fit in zip(alphas[batch], *fits.path(alphas[batch]), strict=True):
                    model = Ridge(alpha, fit_intercept=self.fit_intercept)
                    model.__dict__.update(names)
                    model._store(Solution(*fit), design.X.dtype, y.ndim, flat=k == 1)
                    scores.append(scorer(model, rows, y[test], **params))
            return np.array(scores)

        return np.mean(folds.map(score, threaded=False), axis=0)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the extra arguments of `fit` to the splitter and the scorer."""
        router = splitter_router(self).add_self_request(self)
        if self.scoring is None:
            return router
        mapping = MethodMapping().add(caller="fit", callee="score")
        return router.add(scorer=get_scorer(self.scoring), method_mapping=mapping)


def _check_squares(size_of_y: float) -> None:
    if 0 < size_of_y < SMALLEST_SQUARE**0.5:
        reject_underflow("y")


def _require_two_rows(n_rows: int) -> None:
    if n_rows < 2:
        raise ValueError("Leave-one-out needs at least 2 rows with weight; got 1 sample.")


def _without_absent_rows(problem: Problem) -> tuple[np.ndarray, Problem]:
    design = problem.design
    if design.weights is None or design.weights.all():
        return np.ones(design.n_samples, bool), problem
    require_finite(X=design.X, y=problem.Y)
    present = design.weights > 0
    design = make_design(design.X[present], None, design.weights[present])
    return present, Problem(design, problem.Y[present], problem.centred)
