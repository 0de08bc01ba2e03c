from fastreg._core.arrays import Floats, Indices

class PathRecord:
    def table(self, n_features: int) -> tuple[Indices, Floats]: ...
