from fastreg._core.arrays import Floats

class WorkingSet:
    n_features: int
    def start_from(self, coef: Floats) -> None: ...

class GramWorkingSet(WorkingSet):
    def __init__(self, products: Floats, xy: Floats, square: Floats, yy: float) -> None: ...
