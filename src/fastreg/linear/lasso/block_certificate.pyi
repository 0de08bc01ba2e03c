from fastreg._core.arrays import Floats

def certify_blocks(
    coef: Floats,
    correlations: Floats,
    column_norms: Floats,
    l1: float,
    l2: float,
    rss: float,
    yy: float,
    tol: float,
) -> tuple[float, bool, Floats, float, int]: ...
