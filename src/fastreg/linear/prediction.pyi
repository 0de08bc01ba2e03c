from typing import Any

import numpy as np

from fastreg._core.arrays import Features

def predict(X: Features, coef: Any, intercept: Any) -> np.ndarray: ...
