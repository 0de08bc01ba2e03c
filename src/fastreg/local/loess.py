"""Local regression over a fixed share of the rows, as R's ``loess(surface="direct")``."""

from math import ceil, sqrt
from typing import Any, Self

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.parameters import check_flags, check_option, check_real
from fastreg.local.base import LocalRegressor
from fastreg.local.methods import Request
from fastreg.local.ordering import arrange
from fastreg.local.points import extents
from fastreg.local.problem import Kernel
from fastreg.local.robust import run_robust_passes
from fastreg.local.rows import Rows, make_rows
from fastreg.local.smoother import FARTHEST, Smoother

_ROBUST_PASSES = 3
# R rounds a robust weight to 1 or 0 when the residual is this near 0 or the cut-off.
_SNAP = 0.001


class Loess(LocalRegressor):
    """Cleveland's loess: R's ``loess(surface="direct")``, with no interpolation.

    The prediction at q is P(q) for the polynomial P that minimises
    ``sum_i w_i (1 - (|x_i - q| / r)^3)^3 (y_i - P(x_i))^2`` over the rows within r, the distance
    to neighbour number ``floor(n * span)``. Queries outside the data are extrapolated.

    Parameters
    ----------
    span : float, default=0.75
        The share of the rows in each neighbourhood. Above 1, r is ``sqrt(span)`` times the
        distance to the farthest row.
    degree : {0, 1, 2}, default=2
        The degree of the local polynomial.
    family : {"gaussian", "symmetric"}, default="gaussian"
        "symmetric" resists outliers: it fits four times, each time with the bisquare weights
        of the residuals before.
    normalize : bool, default=True
        Whether to divide each of several predictors by its 10% trimmed standard deviation.
    n_jobs : int, default=None
        The number of threads. None is the library's limit.
    progress : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    robust_weights_ : ndarray of shape (n_rows,)
        For each row of positive sample weight, its bisquare weight in the last fit. All are 1
        for the Gaussian family.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names that are all strings.

    Examples
    --------
    >>> from fastreg import Loess
    >>> model = Loess().fit([[x] for x in range(10)], [x * x for x in range(10)])
    >>> model.predict([[2.5], [11]]).round(6)
    array([  6.25, 121.  ])
    """

    __module__ = "fastreg"

    def __init__(
        self,
        span: float = 0.75,
        *,
        degree: int = 2,
        family: str = "gaussian",
        normalize: bool = True,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.span = span
        self.degree = degree
        self.family = family
        self.normalize = normalize
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store the rows, and find the robust weights if the family has them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. They multiply the kernel and do not move the neighbourhoods,
            but rows of weight zero count as absent.

        Returns
        -------
        self
        """
        span = check_real(self, "span", self.span, ends="()")
        check_option(self, "family", self.family, ("gaussian", "symmetric"))
        check_flags(self, "normalize")
        points, y, weights = self._read_rows(X, y, sample_weight)
        scale = distance_scale(points, self.normalize)
        points, order = arrange(points, scale)
        rows = make_rows(points, y.take(order), weights.take(order))
        settings: dict[str, Any] = {
            "scale": scale,
            "kernel": int(Kernel.TRICUBE),
            "degree": int(self.degree),
            "neighbours": max(1, int(len(y) * min(span, 1) + 1e-5)),
            "stretch": sqrt(min(max(span, 1), 1e20)),
        }
        self.robust_weights_, self._robust_weights = np.ones(len(y)), None
        if self.family == "symmetric":
            self._robust_weights = run_robust_passes(
                self._make_smoother(rows, settings), Request(points), _ROBUST_PASSES, snap=_SNAP
            )
            self.robust_weights_[order] = self._robust_weights
        self._keep(rows, settings)
        return self

    def _smoother(self) -> Smoother:
        smoother = super()._smoother()
        if self._robust_weights is not None:
            smoother.use_weights(smoother.rows.weights * self._robust_weights)
        return smoother

    def _noise_model(self) -> tuple[Floats, Floats, Floats | None, int, float]:
        weights = Rows(*self._rows).weights
        # R leaves the weights out of the traces.
        return weights, np.ones(len(weights)), self._robust_weights, 0, 0.0


def distance_scale(points: Floats, normalize: bool) -> Floats:
    """What each predictor is multiplied by. Only the ratios matter to the neighbourhoods."""
    extent = np.maximum(extents(points), 1e-290)
    if len(points) == 1 or not normalize:
        return np.full(len(points), 1 / extent.max())
    n = points.shape[1]
    trim = ceil(n / 10)
    deviations = np.empty(len(points))
    for j, values in enumerate(np.sort(points, axis=1)):
        kept = values[trim : n - trim]
        if len(kept) < 2 or kept[0] == kept[-1]:
            kept = values
        width = kept[-1] - kept[0]
        deviations[j] = width * np.std((kept - kept[0]) / width, ddof=1)
    return 1 / np.maximum(deviations, np.maximum(extent / FARTHEST, 1e-300))
