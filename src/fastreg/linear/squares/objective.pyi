from fastreg._core.arrays import Floats
from fastreg.linear.design import Design

class RidgeObjective:
    def __init__(self, design: Design, alpha: float, scales: Floats, descent: Floats) -> None: ...
