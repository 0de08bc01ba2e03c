"""The design matrix A = sqrt(weights) * (X - center), which is never formed.

One type hides dense or sparse storage, memory order, precision, weights and centring behind a
few block operations. All sums are in float64.
"""

import numpy as np

from fastreg._core.arrays import Features, Floats
from fastreg.linear.design.base import Design
from fastreg.linear.design.dense import DenseDesign, reads_in_place
from fastreg.linear.design.sparse import SparseDesign

__all__ = ["DenseDesign", "Design", "SparseDesign", "make_design", "reads_in_place"]


def make_design(
    X: Features,
    center: Floats | None = None,
    weights: Floats | None = None,
    n_jobs: int | None = None,
) -> Design:
    """The design of a checked X. `center` and `weights` are contiguous float64, or None."""
    kind = DenseDesign if isinstance(X, np.ndarray) else SparseDesign
    return kind(X, center, weights, n_jobs)
