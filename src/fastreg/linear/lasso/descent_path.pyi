from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastreg._core.arrays import Floats, Indices
from fastreg.linear.lasso.record import PathRecord
from fastreg.linear.lasso.working_set import WorkingSet

PROHIBITIVE: float

class DescentPath:
    def __init__(
        self,
        members: WorkingSet,
        l1_factor: Floats,
        l2_factor: Floats,
        positive: bool,
        tol: float,
        max_rounds: int,
    ) -> None: ...
    def run(
        self,
        alphas: Floats,
        l1_ratio: float,
        weight: float,
        unit: float,
        tick: Callable[[], object] | None,
    ) -> tuple[PathRecord, Floats, Indices, NDArray[np.bool_]]: ...
