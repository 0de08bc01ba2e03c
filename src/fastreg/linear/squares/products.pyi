from fastreg._core.arrays import Floats
from fastreg.linear.design import DenseDesign, SparseDesign

def row_products(design: DenseDesign, start: int, stop: int) -> Floats: ...
def normal_product(
    design: SparseDesign, v: Floats, offset: float, start: int, stop: int, out: Floats
) -> float: ...
