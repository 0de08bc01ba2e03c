from fastreg.linear.design import DenseDesign

class Sketch:
    def __init__(self, design: DenseDesign) -> None: ...
