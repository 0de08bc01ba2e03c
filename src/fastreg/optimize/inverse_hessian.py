"""The `hess_inv` of L-BFGS."""

import numpy as np
from scipy.sparse.linalg import LinearOperator

from fastreg._core.arrays import Floats


class LimitedMemoryInverse(LinearOperator):
    """The inverse Hessian implied by the steps `sk` and gradient changes `yk`, oldest first.

    SciPy's operator starts from the identity, which is wrong by the units of f. This one starts
    from s'y / y'y of the newest pair, as the iteration does.
    """

    def __init__(self, sk: Floats, yk: Floats) -> None:
        self.sk, self.yk = sk, yk
        self.n_corrs, n = sk.shape
        super().__init__(sk.dtype, (n, n))

    def _matmat(self, vectors: Floats) -> Floats:
        q, factors = np.array(vectors, dtype=float), []
        for s, y in zip(self.sk[::-1], self.yk[::-1], strict=True):
            factors.append(s @ q / (s @ y))
            q -= np.outer(y, factors[-1])
        if self.n_corrs:
            direction = self.yk[-1] / np.abs(self.yk[-1]).max()
            q *= (self.sk[-1] @ direction) / (self.yk[-1] @ direction)
        for s, y in zip(self.sk, self.yk, strict=True):
            q += np.outer(s, factors.pop() - y @ q / (s @ y))
        return q

    def _adjoint(self) -> "LimitedMemoryInverse":
        return self

    def todense(self) -> Floats:
        """The n x n matrix."""
        return self._matmat(np.eye(self.shape[0]))
