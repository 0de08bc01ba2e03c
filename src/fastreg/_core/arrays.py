"""Array types used in annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
# A checked X: a float32 or float64 ndarray, or a CSR or CSC matrix or array.
Features: TypeAlias = Any
