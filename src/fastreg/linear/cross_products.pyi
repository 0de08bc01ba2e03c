from fastreg._core.arrays import Floats
from fastreg.linear.design import Design

def cross_products(design: Design, targets: Design, start: int, stop: int) -> Floats: ...
