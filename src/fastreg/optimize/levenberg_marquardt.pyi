from collections.abc import Callable
from typing import Any

from fastreg.optimize.batch import Batch
from fastreg.optimize.models import Model

class LevenbergMarquardt:
    def __init__(
        self,
        model: Model,
        batch: Batch,
        tolerances: tuple[float, float, float, bool],
        limits: tuple[int, int],
        central: bool = False,
        final_jacobian: bool = False,
        observer: Callable[..., bool] | None = None,
    ) -> None: ...
    def run(self, first: Any) -> None: ...
