from collections.abc import Callable
from typing import Any

from fastreg._core.arrays import Floats
from fastreg.optimize.direction import Direction
from fastreg.optimize.problem import Problem

class Newton(Direction):
    def __init__(
        self,
        problem: Problem,
        hessian: Callable[[Floats], Any] | None,
        modify: bool,
        lengthen: bool,
    ) -> None: ...
