from fastreg._core.arrays import Floats

def neighbour_distances(
    points: Floats,
    boxes: Floats,
    scale: Floats,
    queries: Floats,
    k: int,
    out: Floats,
    block: tuple[int, int],
) -> None: ...
