"""A penalty on the coefficients of the powers, applied to a polynomial in Newton's form.

For years or Unix times the map between the two is far too ill conditioned for doubles. It is
also tiny, so it is done in as many decimal digits as it needs.
"""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from math import ceil
from typing import Any

import numpy as np

from fastreg._core.arrays import Floats

_decimals: Callable[[Floats], Any] = np.frompyfunc(Decimal, 1, 1)


def _digits_lost(nodes: Floats, scales: Floats) -> int:
    """A bound on the logarithm of the condition number of the map."""
    return ceil(np.sum(np.abs(np.log10(scales)) + np.log10(2 + np.abs(nodes).max())) * 2)


def _expansion(nodes: Floats, scales: Floats) -> np.ndarray:
    matrix = np.full((len(scales) + 1, len(scales) + 1), Decimal(0))
    matrix[0, 0] = Decimal(1)
    for k, (node, scale) in enumerate(zip(_decimals(nodes), _decimals(scales), strict=False)):
        matrix[:, k + 1] = (np.roll(matrix[:, k], 1) - node * matrix[:, k]) * scale
    return matrix


def shrinkage(nodes: Floats, scales: Floats, root: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Maps from least squares Newton coefficients to the ridge ones, and on to powers.

    ``root.T @ root`` holds the centred cross-products of the leading columns; any further ones
    vanish on the data. With `alpha` zero, the result is the least squares solution whose powers
    have the shortest coefficients. The first row of the second map adds to the constant.
    """
    degree, rank, lost = len(scales), root.shape[1], _digits_lost(nodes, scales)
    with localcontext(Context(prec=2 * lost + 60 + ceil(abs(np.log10(alpha or 1))))):
        expansion, factor = _expansion(nodes, scales)[:, 1:], _decimals(root)
        # The normal equations, followed by their right-hand sides.
        system = np.full((degree, degree + rank), Decimal(0))
        system[:rank, :rank] = system[:rank, degree:] = factor.T @ factor
        vanishing = system[0, 0].scaleb(-2 * lost - 40) or Decimal(1)
        system[:, :degree] += (Decimal(alpha) or vanishing) * (expansion[1:].T @ expansion[1:])
        for k in range(degree):  # positive definite, so elimination needs no pivoting
            row = system[k, k:] / system[k, k]
            system[:, k:] -= np.outer(system[:, k], row)
            system[k, k:] = row
        shrink = system[:, degree:]
        return shrink.astype(np.float64), (expansion @ shrink).astype(np.float64)
