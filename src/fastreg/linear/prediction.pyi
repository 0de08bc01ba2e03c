from typing import SupportsFloat

from fastreg._core.arrays import Features, Floats

def predict_dense(X: Features, coef: Floats, intercept: SupportsFloat) -> Floats: ...
