from collections.abc import Callable
from typing import Any

from fastreg._core.arrays import Floats
from fastreg.optimize.direction import Direction
from fastreg.optimize.line_search import LineSearch
from fastreg.optimize.problem import Problem

class Driver:
    @property
    def first_value(self) -> float: ...
    def __init__(
        self,
        problem: Problem,
        direction: Direction,
        line_search: LineSearch,
        tolerances: tuple[float, ...],
        max_iterations: int,
        max_evaluations: int,
        observer: Callable[[Floats, float], bool] | None,
    ) -> None: ...
    def run(self) -> dict[str, Any]: ...
