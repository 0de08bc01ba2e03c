from typing import Any

from fastreg._core.arrays import Floats
from fastreg.linear.row_summary import RowSummary, TriangularSummary

MAX_AMPLIFICATION: float

class Reduction:
    weight: float
    centred: bool
    location: tuple[Floats, Floats]
    origin: Floats
    offset: Floats
    basis: Floats | None
    triangle: Floats
    rotated: Floats
    total_squares: Floats
    alpha: float
    noise: float
    summary: RowSummary | TriangularSummary | None
    def __init__(
        self,
        weight: float,
        centred: bool,
        location: tuple[Floats, Floats],
        basis: Floats | None,
        triangle: Floats,
        rotated: Floats,
        total_squares: Floats,
        alpha: float,
        noise: float,
    ) -> None: ...
    @property
    def n_features(self) -> int: ...
    def replace(self, **changes: Any) -> Reduction: ...
    def products_underflow(self) -> bool: ...
    def rotate(self, gradient: Floats) -> Floats: ...
    def intercepts(self, coef: Floats) -> Floats: ...
    def solve(self) -> tuple[Floats, Floats]: ...
    def correct(
        self, coef: Floats, intercept: Floats, gradient: Floats, moments: Floats
    ) -> Floats: ...

def reduce_products(
    summary: RowSummary, p: int, centred: bool, alpha: float, epsilon: float
) -> Reduction | None: ...
