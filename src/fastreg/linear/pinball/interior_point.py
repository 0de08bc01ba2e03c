"""The Frisch-Newton interior point method (Portnoy and Koenker, 1997).

It minimises sum_i rho_i(y_i - A_i b), where rho_i(r) = r (tau_i - [r < 0]), together with its
dual: maximise y'a subject to A'a = 0 and tau - 1 <= a <= tau.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from fastreg._core.arrays import Floats
from fastreg._core.simd import kernel
from fastreg.linear.cross_products import cross_products
from fastreg.linear.design import make_design
from fastreg.linear.rows import Rows

# Residuals below this share of the size of y do not set the scale of the stopping rule.
_LEAST_SCALE = 1e-5
_SAMPLE = 200


def typical_size(values: Floats) -> float:
    """The upper quartile of the magnitudes of a sample, which outliers cannot move."""
    sizes = np.abs(values[:: len(values) // _SAMPLE + 1])
    sizes.sort()
    return float(sizes[3 * len(sizes) // 4])


class InteriorPoint:
    """A run that can be continued to a tighter tolerance. A must be well conditioned."""

    def __init__(self, A: Floats, y: Floats, taus: Floats, start: Floats, max_iter: int) -> None:
        self.A, self.y, self.taus, self.max_iter = A, y, taus, max_iter
        self.design, self.b, self.iterations = make_design(A), start.copy(), 0
        self._least_scale = _LEAST_SCALE * (typical_size(y[y != 0]) if y.any() else 1.0)
        self._measure()
        self.slacks = np.array([1 - taus, taus])
        prices = np.maximum([-self.residuals, self.residuals], 0) + self.scale / 2
        self._iterate = kernel("fastreg.linear.pinball.newton_steps").Iterate(self.slacks, prices)

    @property
    def multipliers(self) -> Floats:
        return self.taus - self.slacks[1]

    def run(self, tolerance: float) -> bool:
        """Iterate until the duality gap per row is that share of a typical residual, if able."""
        while not self._iterate.gap() <= tolerance * len(self.y) * self.scale:
            if self.iterations >= self.max_iter or not self._step():
                return False
            self.iterations += 1
            self._measure()
        return True

    def _measure(self) -> None:
        self.residuals = self.y - self.design.matvec(self.b)
        self.scale = max(typical_size(self.residuals), self._least_scale)

    def _step(self) -> bool:
        iterate, design, (n, m) = self._iterate, self.design, self.A.shape
        iterate.begin(self.residuals)
        weights, responses = iterate.weights, iterate.responses
        rows = Rows(design.variant(None, weights), responses[:, None], np.zeros(m + 1))
        products = cross_products(rows, 0, n)
        # Near a degenerate solution the products turn singular. A lift at the level of their
        # rounding only damps steps along the directions in which the objective is flat.
        lifted = products[:m, :m] + np.diag(products.diagonal()[:m] * (1e-15 * m))
        factor, failed = dpotrf(lifted)
        if failed:
            return False
        iterate.predict(design.matvec(dpotrs(factor, products[:m, m])[0]))
        # A'a is zero but for rounding, which this term keeps from building up.
        step = dpotrs(factor, design.rmatvec(weights * responses + self.multipliers))[0]
        if not np.isfinite(step).all():
            return False
        self.b += iterate.correct(design.matvec(step)) * step
        return True
