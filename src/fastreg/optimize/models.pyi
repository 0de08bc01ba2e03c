from collections.abc import Callable
from typing import Any

from fastreg._core.arrays import Floats
from fastreg.optimize.losses import RobustLoss

class Model:
    @property
    def m(self) -> int: ...
    @property
    def n(self) -> int: ...
    def __init__(
        self,
        function: Callable[..., Any],
        first: Any,
        n: int,
        weights: Floats | None,
        derivative: Callable[[Floats], Any] | None,
        loss: RobustLoss | None,
        precision: float,
    ) -> None: ...

class Curve(Model):
    def __init__(self, xdata: Any, *arguments: Any) -> None: ...

class ManyCurves(Model): ...
