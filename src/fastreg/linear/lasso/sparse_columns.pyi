from fastreg._core.arrays import Floats
from fastreg.linear.design import Design
from fastreg.linear.lasso.working_set import WorkingSet

class SparseWorkingSet(WorkingSet):
    def __init__(
        self, design: Design, y: Floats, xy: Floats, square: Floats, yy: float, centred_sums: Floats
    ) -> None: ...
