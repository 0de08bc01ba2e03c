"""Robust losses: the cost is the sum of scale^2 rho(z) / 2, where z = (residual / scale)^2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastreg._core.arrays import Floats


def _soft_l1(z: Floats) -> tuple[Floats, ...]:
    root = np.sqrt(1 + z)
    return 2 * z / (root + 1), 1 / root, -0.5 / root**3


def _huber(z: Floats) -> tuple[Floats, ...]:
    root = np.sqrt(np.maximum(z, 1))
    return np.where(z > 1, 2 * root - 1, z), 1 / root, np.where(z > 1, -0.5 / root**3, 0)


def _cauchy(z: Floats) -> tuple[Floats, ...]:
    return np.log1p(z), 1 / (1 + z), -1 / (1 + z) ** 2


def _arctan(z: Floats) -> tuple[Floats, ...]:
    slope = 1 / (1 + z * z)
    return np.arctan(z), slope, -2 * z * slope**2


# Each returns rho and its first two derivatives.
LOSSES = {"soft_l1": _soft_l1, "huber": _huber, "cauchy": _cauchy, "arctan": _arctan}


class RobustLoss:
    def __init__(self, rho: Callable[[Floats], Any], scale: float) -> None:
        self._rho, self._scale = rho, scale

    def _terms(self, residuals: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore", invalid="ignore"):  # a wild trial is simply rejected
            z = (residuals / self._scale) ** 2
            terms = np.asarray(self._rho(z), dtype=float)
        if terms.shape != (3, len(z)):
            raise ValueError(f"`loss` must return shape {(3, len(z))}. Got {terms.shape} instead.")
        return z, terms

    def misfit(self, residuals: Floats) -> float:
        """The root of twice the cost."""
        total = self._terms(residuals)[1][0].sum()
        return self._scale * total**0.5 if total >= 0 and np.isfinite(residuals).all() else np.nan

    def linearise(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Row scales for the Jacobian, and residuals, that give the cost's slope and curvature.

        The curvature rho' + 2 z rho'' (Triggs and others, 2000) is kept just positive.
        """
        z, (_, slope, bend) = self._terms(residuals)
        scales = np.sqrt(np.maximum(slope + 2 * z * bend, 1e-6 * np.abs(slope)))
        return scales, slope * residuals / np.where(scales > 0, scales, 1)
