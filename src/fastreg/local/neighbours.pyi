from fastreg._core.arrays import Floats

def neighbour_distances(
    points: Floats,
    boxes: Floats,
    scale: Floats,
    query_array: Floats,
    k: int,
    result: Floats,
    block: tuple[int, int],
) -> None: ...
