from fastreg._core.arrays import Floats
from fastreg.linear.lasso.record import PathRecord
from fastreg.linear.lasso.working_set import WorkingSet

class Homotopy:
    def __init__(self, members: WorkingSet, lasso: bool, positive: bool, max_rank: int) -> None: ...
    def run(self, l1_min: float, max_steps: int) -> tuple[PathRecord, Floats, list[int]]: ...
