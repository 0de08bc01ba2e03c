from fastreg.linear.design import Design

class Sketch:
    def __init__(self, design: Design) -> None: ...
