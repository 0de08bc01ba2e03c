from typing import Any

from fastreg._core.arrays import Floats
from fastreg.optimize.convergence import Status

class Batch:
    def __init__(
        self,
        m: int,
        n: int,
        starts: Floats,
        targets: Floats | None,
        lower: Floats | None,
        upper: Floats | None,
    ) -> None: ...
    def summary(self) -> tuple[Floats, Status, int, int, int]: ...
    def residuals(self) -> Floats: ...
    def jacobian(self) -> Floats: ...
    def covariance(self, absolute: bool) -> tuple[Floats, bool]: ...
    def export(self, absolute: bool, *outputs: Any) -> None: ...
