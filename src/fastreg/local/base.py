"""What the two local estimators share: their checks, predictions and intervals."""

from math import comb
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fastreg._core.arrays import Floats
from fastreg._core.estimator import Regressor
from fastreg._core.inputs import (
    check_fit_inputs,
    check_predict_input,
    reject_non_finite,
    require_finite,
)
from fastreg._core.lazy import lazy_on_dask
from fastreg._core.parameters import (
    check_flags,
    check_integer,
    check_interval,
    check_n_jobs,
)
from fastreg._core.scans import all_finite
from fastreg.local.intervals import residual_scale
from fastreg.local.points import extents
from fastreg.local.rows import Rows, is_summable
from fastreg.local.smoother import Smoother

MAX_TERMS = 2000
# Lighter rows, against the heaviest, are raised to this, so that squared weights do not underflow.
_LEAST_WEIGHT = 1e-100


class LocalRegressor(Regressor):
    """A regressor that keeps its rows and fits a polynomial around each query."""

    _fitted_attribute = "_settings"
    degree: int
    n_jobs: int | None
    progress: bool
    # The fitted smoother, as plain containers. Its rows have only the features that vary.
    _rows: tuple[Any, ...]
    _settings: dict[str, Any]

    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Floats, Floats]:
        """The rows with weight, as (varying features, rows), y and weights of at most 1."""
        self.__dict__.pop(self._fitted_attribute, None)
        check_integer(self, "degree", self.degree, 0, 2)
        check_n_jobs(self, self.n_jobs)
        check_flags(self, "progress")
        X, y, weights = check_fit_inputs(self, X, y, sample_weight)
        points = np.array(X.T, np.float64, order="C")
        for name, array in (("X", points), ("y", y)):
            if not is_summable(array):
                reject_non_finite(**{name: array})
        if weights is None:
            weights, self._weight_unit = np.ones(len(y)), 1.0
        else:
            present, self._weight_unit = weights > 0, float(weights.max())
            points, y = points.compress(present, axis=1), y[present]
            weights = np.maximum(weights[present] / self._weight_unit, _LEAST_WEIGHT)
        self._varying = extents(points).nonzero()[0]
        terms = comb(len(self._varying) + self.degree, self.degree)
        if terms > MAX_TERMS:
            raise ValueError(
                f"A polynomial of degree {self.degree} in {len(self._varying)} features has "
                f"{terms} terms, and the limit is {MAX_TERMS}. Use fewer features or degrees."
            )
        return self._select(points), y, weights

    def _select(self, points: Floats) -> Floats:
        """The features that vary. If there are none, one column of zeros stands in."""
        if len(self._varying) == 0:
            return np.zeros((1, points.shape[1]))
        return points if len(self._varying) == len(points) else points[self._varying]

    def _keep(self, rows: Rows, settings: dict[str, Any]) -> None:
        self._rows, self._settings = tuple(rows), settings

    def _make_smoother(self, rows: Rows, settings: dict[str, Any]) -> Smoother:
        progress = type(self).__name__ if self.progress else None
        return Smoother(rows, **settings, n_jobs=self.n_jobs, progress=progress)

    def _smoother(self) -> Smoother:
        return self._make_smoother(Rows(*self._rows), self._settings)

    def _read_queries(self, X: Any) -> Floats:
        X = check_predict_input(self, X)
        points = np.array(X.T, np.float64, order="C")
        if not all_finite(points):
            require_finite(X=X)
        return self._select(points)

    def _noise_model(self) -> tuple[Floats, Floats, Floats | None, int, float]:
        """The arguments of `residual_scale` that follow the smoother."""
        raise NotImplementedError

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Fit the local polynomial around each row of X, and return its value there.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The points at which to evaluate the fit.

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        queries = self._read_queries(X)
        smoother = self._smoother()
        return smoother.rows.centre + smoother.rows.unit * smoother.evaluate(queries)[0]

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "confidence"
    ) -> tuple[Floats, Floats]:
        """Pointwise Student's t intervals around the fit.

        The fit is treated as a linear smoother L, and the noise variance is estimated as
        ``RSS / (n - 2 tr L + tr L'L)``. Sample weights are read as precisions. The bias of
        smoothing is not allowed for. Each call makes one pass over the training rows.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The points at which to evaluate the intervals.
        level : float, default=0.95
            The coverage, between 0 and 1.
        kind : {"confidence", "prediction"}, default="confidence"
            For the fitted mean, or for a new observation of weight 1.

        Returns
        -------
        lower, upper : ndarray of shape (n_queries,)
        """
        level = check_interval(level, kind)
        queries = self._read_queries(X)
        smoother, noise_model = self._smoother(), self._noise_model()
        scale, df = residual_scale(smoother, *noise_model)
        fit, _, variance = smoother.evaluate(queries, noise=1 / noise_model[0])
        if kind == "prediction":
            variance += self._weight_unit
        half_width = -stdtrit(df, (1 - level) / 2) * scale * np.sqrt(variance)
        centre, unit = smoother.rows.centre, smoother.rows.unit
        return centre + unit * (fit - half_width), centre + unit * (fit + half_width)
