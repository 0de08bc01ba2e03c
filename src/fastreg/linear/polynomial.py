"""Polynomial regression on one predictor."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastreg._core.arrays import Floats, refuse_unconvertible
from fastreg._core.estimator import Regressor
from fastreg._core.inputs import check_fit_inputs, check_predict_input, require_finite
from fastreg._core.lazy import lazy_on_dask
from fastreg._core.parameters import check_integer, check_real
from fastreg._core.precision import EPSILON
from fastreg._core.scans import all_finite
from fastreg.linear.squares.inference import Inference, fit_statistics
from fastreg.linear.squares.newton_basis import NewtonDesign, choose_nodes, to_powers
from fastreg.linear.squares.powers import shrinkage
from fastreg.linear.squares.problem import Problem
from fastreg.linear.squares.refinement import solve_reduced
from fastreg.linear.squares.report import RegressionSummary
from fastreg.linear.squares.tall import reduce_tall

_MAX_DEGREE = 50


class PolynomialRegression(Regressor):
    """A polynomial in one predictor, fitted by least squares plus ``alpha * sum(coef_**2)``.

    The fit is direct. It and the predictions use a basis adapted to the data, so they stay
    accurate for years, Unix times and skewed x, where the powers themselves cancel. If x has no
    more than `degree` distinct values, the solution with the shortest `coef_` is returned.

    Parameters
    ----------
    degree : int, default=2
        The highest power, from 0 to 50.
    alpha : float, default=0.0
        The ridge penalty on `coef_`, in the units of x and y.

    Attributes
    ----------
    coef_ : ndarray of shape (degree,) or (n_targets, degree)
        The coefficients of x, x**2, ..., x**degree. Use `predict` to evaluate the polynomial.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (1,)
        Present if X had a column name that is a string.

    Examples
    --------
    >>> from fastreg import PolynomialRegression
    >>> PolynomialRegression(2).fit([0, 1, 2, 3], [1, 2, 5, 10]).predict([4])
    array([17.])
    """

    __module__ = "fastreg"
    _fitted_attribute = "coef_"
    coef_: Floats
    intercept_: Any

    def __init__(self, degree: int = 2, *, alpha: float = 0.0) -> None:
        self.degree = degree
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the polynomial.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative. A row of weight zero counts as absent.

        Returns
        -------
        self
        """
        degree = check_integer(self, "degree", self.degree, 0, _MAX_DEGREE)
        alpha = check_real(self, "alpha", self.alpha)
        X, y, weights = check_fit_inputs(self, _as_column(X), y, sample_weight, multi_output=True)
        x = _predictor(X)
        nodes, scales = choose_nodes(x, weights, degree)
        problem = Problem(NewtonDesign(x, nodes, scales, weights), y.reshape(len(y), -1), True)
        reduction = reduce_tall(problem, 0.0, EPSILON)
        solution, rank = solve_reduced(problem, reduction), len(scales)
        newton, constant, self._statistics = solution.coef, solution.intercept, None
        if degree == 0 or (alpha == 0 and len(reduction.triangle) == degree):
            self._statistics = fit_statistics(problem, solution, reduction)
            powers = to_powers(newton, nodes, scales)
        else:
            # Columns past the last distinct x are zero on the data, whatever their nodes.
            nodes, scales = np.resize(nodes, degree), np.append(scales, np.ones(degree - rank))
            root, basis = reduction.triangle, reduction.basis
            with np.errstate(all="ignore"):
                maps = shrinkage(nodes, scales, root if basis is None else root @ basis.T, alpha)
                newton, powers = (solution.coef @ matrix.T for matrix in maps)
            constant = reduction.intercepts(newton[:, :rank].copy())
        if not all_finite(powers):
            raise ValueError("The coefficients of the powers overflow float64. Rescale X.")
        self._nodes, self._scales, self._newton, self._constant = nodes, scales, newton, constant
        pick = 0 if y.ndim == 1 else slice(None)
        self.coef_, self.intercept_ = powers[pick, 1:].copy(), constant[pick] + powers[pick, 0]
        return self

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Evaluate the polynomial.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        return self._evaluate(self._design(X))

    def summary(self, level: float = 0.95, *, target: int | None = None) -> RegressionSummary:
        """Inference on the coefficients of the powers; see `LinearRegression.summary`.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the intervals.
        target : int, optional
            The column of y to report on. Required if there are several.

        Returns
        -------
        RegressionSummary
        """
        inference, name = self._inference(), getattr(self, "feature_names_in_", "x")[0]
        names = [name if k == 0 else f"{name}^{k + 1}" for k in range(len(self._scales))]
        change = np.eye(len(names) + 1)
        change[:, 1:] = to_powers(np.eye(len(names)), self._nodes, self._scales).T
        return inference.summary(names, level, target, change)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "confidence"
    ) -> tuple[Floats, Floats]:
        """Intervals around the curve; see `LinearRegression.predict_interval`.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
        level : float, default=0.95
        kind : {"confidence", "prediction"}, default="confidence"

        Returns
        -------
        lower, upper : ndarray
        """
        design = self._design(X)
        return self._inference().interval(design, self._evaluate(design), level, kind)

    def _design(self, X: Any) -> NewtonDesign:
        x = _predictor(check_predict_input(self, _as_column(X)))
        require_finite(X=x)
        return NewtonDesign(x, self._nodes, self._scales)

    def _evaluate(self, design: NewtonDesign) -> Floats:
        predictions = design.matmat(self._newton) + self._constant
        if not all_finite(predictions):
            raise ValueError("X is so far from the fitted rows that the polynomial overflows.")
        return predictions[:, 0] if self.coef_.ndim == 1 else predictions

    def _inference(self) -> Inference:
        check_is_fitted(self)
        if self._statistics is None:
            raise ValueError(
                "Inference needs alpha=0, since a penalty biases the estimates, and more distinct "
                "values of X than the degree."
            )
        return Inference(**self._statistics)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False  # as for scikit-learn's other one-predictor models
        tags.target_tags.multi_output = True
        return tags


def _as_column(X: Any) -> Any:
    if type(X) is np.ndarray:
        return X[:, None] if X.ndim == 1 else X
    refuse_unconvertible(X=X)
    return np.asanyarray(X)[:, None] if np.ndim(X) == 1 else X


def _predictor(X: np.ndarray) -> Floats:
    if X.shape[1] != 1:
        raise ValueError(
            f"PolynomialRegression takes one predictor, but X has {X.shape[1]} features. For "
            "several, use PolynomialFeatures with LinearRegression."
        )
    x = np.ascontiguousarray(X.ravel(), np.float64)
    return x if x.flags.aligned else x.copy()
