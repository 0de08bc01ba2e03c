"""Local regression with a fixed bandwidth."""

from math import comb, inf
from typing import Any, Self

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.parameters import check_option, check_real, reject
from fastreg.local.bandwidth import choose_factor
from fastreg.local.base import LocalRegressor
from fastreg.local.ordering import arrange, merge_ties
from fastreg.local.points import extents
from fastreg.local.problem import Kernel
from fastreg.local.rows import Rows, make_rows
from fastreg.local.smoother import FARTHEST

_KERNELS = {kernel.name.lower(): int(kernel) for kernel in Kernel}
# A compact window reaches this far past the last row it needs, which would else have no weight.
_WIDENING = 1.1


class LocallyWeightedRegression(LocalRegressor):
    """Locally weighted polynomial regression, evaluated exactly.

    The prediction at q is P(q) for the polynomial P that minimises
    ``sum_i w_i K(|x_i - q| / bandwidth) (y_i - P(x_i))^2``. Terms that the neighbourhood does not
    determine are left out, so every finite query has a finite prediction.

    Parameters
    ----------
    bandwidth : "loo", float or array-like of shape (n_features,), default="loo"
        In the units of X: the Gaussian kernel's standard deviation, or a compact kernel's
        radius. "loo" takes the multiple of each feature's standard deviation that has the least
        leave-one-out error, with rows at the same point left out together.
    kernel : {"gaussian", "tricube", "epanechnikov"}, default="gaussian"
        K(t) is exp(-t^2 / 2), (1 - t^3)^3 or 1 - t^2. The last two end at t = 1, and widen
        where that leaves fewer distinct rows than the polynomial has terms.
    degree : {0, 1, 2}, default=1
        The degree of the local polynomial.
    max_extrapolation : float, default=10.0
        The query's offset along each orthogonal term is clipped at this many weighted standard
        deviations. ``numpy.inf`` gives the raw formula.
    n_jobs : int, default=None
        The number of threads. None is the library's limit.
    progress : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_features,)
        The bandwidth in use.
    loo_bandwidths_ : ndarray of shape (n_tried, n_features)
        The bandwidths tried, in ascending order. Only for ``bandwidth="loo"``.
    loo_errors_ : ndarray of shape (n_tried,)
        Their weighted mean squared leave-one-out errors.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names that are all strings.

    Examples
    --------
    >>> from fastreg import LocallyWeightedRegression
    >>> model = LocallyWeightedRegression(0.5).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[1.5]]).round(6)
    array([4.])
    """

    __module__ = "fastreg"

    def __init__(
        self,
        bandwidth: Any = "loo",
        *,
        kernel: str = "gaussian",
        degree: int = 1,
        max_extrapolation: float = 10.0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.degree = degree
        self.max_extrapolation = max_extrapolation
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store the rows, and choose the bandwidth if asked to.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, which act as repeated rows.

        Returns
        -------
        self
        """
        check_option(self, "kernel", self.kernel, _KERNELS)
        check_real(self, "max_extrapolation", self.max_extrapolation, ends="(]")
        points, y, weights = self._read_rows(X, y, sample_weight)
        n = len(y)
        points, y, weights, self._tie_scatter = merge_ties(points, y, weights)
        self._ties = n - len(y)

        automatic = isinstance(self.bandwidth, str) and self.bandwidth == "loo"
        self.bandwidth_ = self._deviations(points, weights) if automatic else self._given(points)
        if len(points) > 1:  # merging has sorted a single feature
            points, order = arrange(points, self._scale())
            y, weights = y.take(order), weights.take(order)
        rows = make_rows(points, y, weights)
        if automatic:
            self._choose_bandwidth(rows)
        else:
            self.__dict__.pop("loo_bandwidths_", None)
            self.__dict__.pop("loo_errors_", None)
        self._keep(rows, self._describe())
        return self

    def _given(self, points: Floats) -> Floats:
        given = np.asarray(self.bandwidth)
        shaped = given.dtype.kind in "iuf" and given.shape in ((), (self.n_features_in_,))
        if not (shaped and all(0 < value < inf for value in given.ravel().tolist())):
            expected = f"'loo', a positive float, or {self.n_features_in_} of them"
            reject(self, "bandwidth", self.bandwidth, expected)
        bandwidth = np.full(self.n_features_in_, given, np.float64)
        pairs = zip(bandwidth[self._varying].tolist(), extents(points).tolist(), strict=False)
        if any(width < max(extent / FARTHEST, 1e-300) for width, extent in pairs):
            raise ValueError(
                f"The bandwidth is too small: it must exceed 1e-300, and {1 / FARTHEST:g} times "
                "the range of its feature."
            )
        return bandwidth

    def _deviations(self, points: Floats, weights: Floats) -> Floats:
        """Each feature's weighted standard deviation, or 1 if it is constant."""
        deviations = np.ones(self.n_features_in_)
        if len(self._varying):
            shares, extent = weights / weights.sum(), extents(points)
            scaled = (points - points[:, :1]) / extent[:, None]
            scaled -= (scaled * shares).sum(axis=1, keepdims=True)
            spread = extent * np.sqrt((scaled * scaled * shares).sum(axis=1))
            deviations[self._varying] = np.maximum(spread, 1e-250)
        return deviations

    def _choose_bandwidth(self, rows: Rows) -> None:
        factor, factors, errors = 1.0, np.empty(0), np.empty(0)
        if len(rows.y) > 1:
            factor, factors, errors = choose_factor(self._make_smoother(rows, self._describe()))
        self.loo_bandwidths_ = np.outer(factors, self.bandwidth_)
        with np.errstate(over="ignore"):
            within_ties = np.square(self._tie_scatter) / rows.weights.sum()
            self.loo_errors_ = errors * rows.unit * rows.unit + within_ties
        self.bandwidth_ = factor * self.bandwidth_

    def _scale(self) -> Floats:
        return 1 / self.bandwidth_[self._varying] if len(self._varying) else np.ones(1)

    def _describe(self) -> dict[str, Any]:
        degree = int(self.degree)
        settings = {
            "scale": self._scale(),
            "kernel": _KERNELS[self.kernel],
            "degree": degree,
            "max_extrapolation": float(self.max_extrapolation),
        }
        if self.kernel == "gaussian":
            return settings
        terms = comb(len(self._varying) + degree, degree)
        return {**settings, "neighbours": terms, "stretch": _WIDENING, "least_radius": 1.0}

    def _noise_model(self) -> tuple[Floats, Floats, None, int, float]:
        weights = Rows(*self._rows).weights
        return weights, weights, None, self._ties, self._tie_scatter
