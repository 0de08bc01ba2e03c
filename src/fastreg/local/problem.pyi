from enum import IntEnum

from fastreg._core.arrays import Floats, Indices
from fastreg.local.smoother import Smoother

MAX_SHARED_TERMS: int

class Kernel(IntEnum):
    GAUSSIAN = 0
    TRICUBE = 1
    EPANECHNIKOV = 2

class Basis:
    degree: int
    terms: int
    monomials: int
    def __init__(self, features: int, degree: int) -> None: ...

class Problem:
    output: Floats
    def __init__(
        self, smoother: Smoother, queries: Floats, left_out: Indices | None, noise: Floats | None
    ) -> None: ...
    def use_radii(self, radii: Floats | None) -> None: ...
    def restart(self, weights: Floats) -> None: ...
    def unfinished(self) -> int: ...
