"""The limits of floating-point numbers."""

import numpy as np

EPSILON = float(np.finfo(np.float64).eps)
SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Below this, a sum of squares may have lost terms to underflow.
SMALLEST_SQUARE = 1e-304
