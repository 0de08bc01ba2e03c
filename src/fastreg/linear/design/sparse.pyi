from fastreg._core.arrays import Floats
from fastreg.linear.design.base import Design
from fastreg.linear.design.storage import SparseStorage

class SparseDesign(Design):
    storage: SparseStorage
    implicit_center: Floats
