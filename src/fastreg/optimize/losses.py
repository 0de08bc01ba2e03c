"""Robust losses: the cost is the sum of scale^2 rho(z) / 2, where z = (residual / scale)^2."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fastreg._core.arrays import Floats
from fastreg._core.scans import all_finite

# Each loss yields rho and then its first two derivatives, which a trial step does not need.


def _soft_l1(z: Floats) -> Iterator[Floats]:
    root = np.sqrt(1 + z)
    yield 2 * z / (root + 1)
    yield (slope := 1 / root)
    yield -0.5 * slope * slope * slope


def _huber(z: Floats) -> Iterator[Floats]:
    root = np.sqrt(np.maximum(z, 1))
    yield np.minimum(z, 1) + 2 * (root - 1)
    yield (slope := 1 / root)
    yield -0.5 * slope * slope * slope * (z > 1)


def _cauchy(z: Floats) -> Iterator[Floats]:
    yield np.log1p(z)
    yield (slope := 1 / (1 + z))
    yield -slope * slope


def _arctan(z: Floats) -> Iterator[Floats]:
    yield np.arctan(z)
    yield (slope := 1 / (1 + z * z))
    yield -2 * z * slope * slope


LOSSES = {"soft_l1": _soft_l1, "huber": _huber, "cauchy": _cauchy, "arctan": _arctan}


def _checked(loss: Callable[[Floats], Any], z: Floats) -> Iterator[Floats]:
    terms = np.asarray(loss(z), dtype=float)
    if terms.shape != (3, len(z)):
        raise ValueError(f"`loss` must return shape {(3, len(z))}. Got {terms.shape} instead.")
    return iter(terms)


class RobustLoss:
    def __init__(self, loss: str | Callable[[Floats], Any], scale: float) -> None:
        self._terms = partial(_checked, loss) if callable(loss) else LOSSES[loss]
        self._scale = scale

    @np.errstate(over="ignore", invalid="ignore")  # a wild trial is simply rejected
    def misfit(self, residuals: Floats) -> float:
        """The root of twice the cost."""
        total = next(self._terms(np.square(residuals / self._scale))).sum()
        return self._scale * total**0.5 if total >= 0 and all_finite(residuals) else np.nan

    @np.errstate(over="ignore", invalid="ignore")
    def linearise(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Row scales for the Jacobian, and residuals, that give the cost's slope and curvature.

        The curvature rho' + 2 z rho'' (Triggs and others, 2000) is kept just positive.
        """
        z = np.square(residuals / self._scale)
        _, slope, bend = self._terms(z)
        scales = np.sqrt(np.maximum(slope + 2 * z * bend, 1e-6 * np.abs(slope)))
        return scales, slope * residuals / np.where(scales > 0, scales, 1)
