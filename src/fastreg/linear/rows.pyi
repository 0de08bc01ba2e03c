from fastreg._core.arrays import Floats
from fastreg.linear.design import Design

class Rows:
    n_samples: int
    n_features: int
    width: int
    def __init__(self, design: Design, Y: Floats, origin: Floats | None) -> None: ...
