from fastreg.optimize.direction import Direction
from fastreg.optimize.problem import Problem

class LBFGS(Direction):
    def __init__(self, problem: Problem, capacity: int) -> None: ...
