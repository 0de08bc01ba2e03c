"""Ridge solutions for every penalty on each training set of a splitter."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.scores import r_squared
from fastreg._core.threads import parallel_map
from fastreg.linear.design import SparseDesign, make_design
from fastreg.linear.folds import Fold, as_slice, held_out_summaries, weighted_folds
from fastreg.linear.squares.leave_one_out import alpha_batches
from fastreg.linear.squares.problem import Problem, Solution, centre
from fastreg.linear.squares.solve import solve, solve_directly
from fastreg.linear.squares.spectrum import find_spectrum
from fastreg.linear.squares.tall import summary_holds_targets
from fastreg.linear.squares.wide import inner_products

# For sparse X, the side of a square whose eigenvectors cost more than iterating for each penalty.
_LARGEST_DECOMPOSED = 3000
_SIDE_PER_FACTOR, _MOST_FACTORS = 25, 12
# The most values in the summaries of all folds; beyond it each is made when it is needed.
_SUMMARY_ELEMENTS = 1 << 26


class Fits(Protocol):
    """The methods of a `Spectrum` that cross-validation uses."""

    def path(self, alphas: Floats) -> tuple[Floats, Floats]: ...
    def predict(self, rows: Indices, alphas: Floats) -> Floats: ...
    def solve(self, alphas: Floats) -> Solution: ...


class _SeparateFits:
    """A solve for each penalty, where a spectrum would be too large or cost more."""

    def __init__(self, problem: Problem, summary: Any, products: Floats | None) -> None:
        self.problem, self.summary, self.products = problem, summary, products

    def path(self, alphas: Floats) -> tuple[Floats, Floats]:
        solutions = [self.solve(alpha) for alpha in alphas.tolist()]
        return np.array([s.coef for s in solutions]), np.array([s.intercept for s in solutions])

    def predict(self, rows: Indices, alphas: Floats) -> Floats:
        coef, intercepts = self.path(alphas)
        design = make_design(self.problem.design.X[as_slice(rows)])
        predictions = design.matmat(coef.reshape(-1, design.n_features))
        return predictions.reshape(len(rows), *intercepts.shape) + intercepts

    def solve(self, alphas: float | Floats) -> Solution:
        solution = None
        if self.summary is not None or self.products is not None:
            solution = solve_directly(self.problem, alphas, self.summary, self.products)
        return solution or solve(self.problem, alphas)


def _factors_pay(problem: Problem, n_alphas: int, summarised: bool) -> bool:
    """Whether a Cholesky factor for each penalty costs less than one set of eigenvectors."""
    design = problem.design
    side = min(design.n_samples, design.n_features)
    affordable = min(side // _SIDE_PER_FACTOR, _MOST_FACTORS)
    if problem.is_wide:  # each penalty also costs a few passes over X
        return 2 * n_alphas <= affordable and design.X.size <= 3 * side * side
    return summarised and n_alphas <= affordable


class FoldFits:
    """Reads X once for all folds: by their summaries if it is tall, its row products if wide."""

    def __init__(self, problem: Problem, folds: list[Fold], alphas: Floats) -> None:
        self.problem, self.lowest_alpha = problem, float(alphas.min())
        design, n = problem.design, problem.design.n_samples
        self.weights = np.ones(n) if design.weights is None else design.weights
        self.folds = folds = weighted_folds(folds, self.weights)
        self.separate = (
            isinstance(design, SparseDesign) and min(n, design.n_features) > _LARGEST_DECOMPOSED
        )
        self.products = self.summary = None
        self.summaries: list[Any] = [None] * len(folds)
        if self.separate:
            return
        if problem.is_wide:
            self.products = inner_products(centre(problem).design)
        elif (
            summary_holds_targets(problem) and len(folds) * design.n_features**2 < _SUMMARY_ELEMENTS
        ):
            pairs, self.summary = held_out_summaries(design, problem.Y, folds)
            self.summaries = [train for train, _ in pairs]
        self.separate = _factors_pay(problem, len(alphas), self.summary is not None)

    def map(self, function: Callable[[Fits, Indices], Floats], *, threaded: bool) -> list[Floats]:
        """``function(fits on the training rows, test rows)`` for each fold."""

        def task(number: int) -> Floats:
            train, test = self.folds[number]
            weights = self.weights * np.bincount(train, minlength=len(self.weights))
            return function(
                self._fits(self.problem.reweighted(weights), self.summaries[number]), test
            )

        numbers = range(len(self.folds))
        return parallel_map(task, numbers) if threaded else list(map(task, numbers))

    def whole(self) -> Fits:
        """The fits on all rows."""
        return self._fits(self.problem, self.summary)

    def _fits(self, problem: Problem, summary: Any) -> Fits:
        if self.separate:
            return _SeparateFits(problem, summary, self.products)
        return find_spectrum(problem, self.lowest_alpha, summary=summary, products=self.products)

    def mean_r_squared(self, alphas: Floats) -> Floats:
        """For each penalty, the weighted R^2 on the test rows, averaged over targets and folds.

        R^2 is undefined on one row, so if any fold has no more, all test rows are scored together.
        """
        Y, weights = self.problem.Y, self.weights

        def squared_errors(fits: Fits, test: Indices) -> Floats:
            batches = alpha_batches(
                len(alphas), max(len(test), self.problem.design.n_features) * Y.shape[1]
            )
            errors = (fits.predict(test, alphas[batch]) - Y[test, None] for batch in batches)
            return np.vstack([np.einsum("i,imk->mk", weights[test], e * e) for e in errors])

        def mean_score(squares: Floats, test: Indices) -> Floats:
            shifted = Y[test] - Y[test[weights[test].argmax()]]
            deviations = shifted - np.average(shifted, axis=0, weights=weights[test])
            return r_squared(squares, weights[test] @ deviations**2).mean(axis=1)

        squares = self.map(squared_errors, threaded=True)
        tests = [test for _, test in self.folds]
        if any(np.count_nonzero(weights[test]) < 2 for test in tests):
            return mean_score(np.sum(squares, axis=0), np.concatenate(tests))
        return np.mean(list(map(mean_score, squares, tests)), axis=0)
