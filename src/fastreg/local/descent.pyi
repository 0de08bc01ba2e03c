from fastreg._core.arrays import Floats
from fastreg.local.problem import Problem

def fit_block(
    problem: Problem,
    tree: tuple[Floats, Floats],
    squared_tree: tuple[Floats, Floats] | None,
    block: tuple[int, int],
) -> None: ...
