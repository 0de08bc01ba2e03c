"""What the least squares and ridge estimators share."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from fastreg._core.arrays import Floats
from fastreg._core.inputs import check_fit_inputs
from fastreg.linear.base import LinearModel
from fastreg.linear.design import make_design
from fastreg.linear.squares.problem import Problem, Solution


class SquaredLossModel(LinearModel):
    """A linear model that takes weights, sparse X and several targets."""

    fit_intercept: bool

    def _read(
        self, X: Any, y: Any, sample_weight: Any, n_jobs: int | None = None
    ) -> tuple[Problem, Floats]:
        """The problem, and y in the shape it came in."""
        X, y, weights = check_fit_inputs(self, X, y, sample_weight, sparse=True, multi_output=True)
        design = make_design(X, None, weights, n_jobs)
        return Problem(design, y.reshape(len(y), -1), bool(self.fit_intercept)), y

    def _store(self, solution: Solution, dtype: np.dtype[Any], y_ndim: int, *, flat: bool) -> None:
        """Set ``coef_``, as a vector if `flat`, and ``intercept_``, in the precision of X."""
        coef, intercept = solution.coef, solution.intercept
        if dtype.itemsize == 4:
            coef, intercept = coef.astype(np.float32), intercept.astype(np.float32)
        self.coef_ = coef[0] if flat else coef
        if not self.fit_intercept:
            self.intercept_ = 0.0
        else:
            self.intercept_ = intercept[0] if y_ndim == 1 else intercept

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
