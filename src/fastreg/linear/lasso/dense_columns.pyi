from fastreg._core.arrays import Floats
from fastreg.linear.design import DenseDesign
from fastreg.linear.lasso.sketch import Sketch
from fastreg.linear.lasso.working_set import WorkingSet

class DenseWorkingSet(WorkingSet):
    def __init__(
        self,
        design: DenseDesign,
        y: Floats,
        xy: Floats,
        square: Floats,
        yy: float,
        sketch: Sketch | None,
    ) -> None: ...
