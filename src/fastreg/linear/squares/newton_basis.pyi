from fastreg._core.arrays import Floats
from fastreg.linear.design import Design

def choose_nodes(x: Floats, weights: Floats | None, degree: int) -> tuple[Floats, Floats]: ...
def to_powers(newton: Floats, nodes: Floats, scales: Floats) -> Floats: ...

class NewtonDesign(Design):
    def __init__(
        self, x: Floats, nodes: Floats, scales: Floats, weights: Floats | None = None
    ) -> None: ...
