from fastreg._core.arrays import Floats
from fastreg.optimize.objective import Objective

class Problem:
    def __init__(
        self, objective: Objective, start: Floats, lower: Floats | None, upper: Floats | None
    ) -> None: ...
