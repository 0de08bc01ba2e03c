from typing import Any

from fastreg._core.arrays import Floats

SIGNATURE: str

class Objective: ...

class LowLevelObjective(Objective):
    def __init__(self, function: Any, n: int) -> None: ...

class PythonObjective(Objective):
    def __init__(self, fun: Any, jac: Any, args: tuple, n: int) -> None: ...

class ComplexStepObjective(PythonObjective): ...

class DifferencedObjective(PythonObjective):
    def __init__(
        self,
        fun: Any,
        args: tuple,
        start: Floats,
        central: bool,
        lower: Floats | None,
        upper: Floats | None,
        absolute_step: Floats | None,
        relative_step: Floats | None,
    ) -> None: ...
