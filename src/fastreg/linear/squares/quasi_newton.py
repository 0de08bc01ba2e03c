"""Ridge regression by BFGS or L-BFGS, restarted from the residuals until it is accurate."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm
from scipy.optimize import Bounds

from fastreg._core.arrays import Floats
from fastreg.linear.squares.conjugate_gradients import CERTIFIED_ERROR
from fastreg.linear.squares.objective import RidgeObjective
from fastreg.linear.squares.problem import Centred, Problem, Solution, centre
from fastreg.optimize import minimize

# One run can reduce the gradient by about the root of the precision of its values.
_GAIN_PER_RUN = 1e-6
_RUNS = 4
_DEFAULT_MAX_ITER = 15_000
# A gradient that has fallen by this factor is as good as zero.
_STATIONARY = 1e-11


@dataclass(frozen=True)
class QuasiNewton:
    method: str
    positive: bool
    tol: float | None
    max_iter: int | None

    def solve(self, problem: Problem, alphas: Floats) -> tuple[Solution, bool, bool]:
        """The solution, whether the gradient vanished, and whether 8 digits are certified."""
        data = centre(problem)
        coef = np.zeros((len(alphas), data.design.n_features))
        outcomes = [
            self._descend(data, *task) for task in zip(coef, data.targets.T, alphas, strict=True)
        ]
        iterations, stationary, certified = zip(*outcomes, strict=True)
        name = self.method.replace("-", "").lower()
        solution = Solution(coef, data.intercepts(coef), iterations=list(iterations), solver=name)
        return solution, all(stationary), all(certified)

    def _descend(self, data: Centred, w: Floats, y: Floats, alpha: float) -> tuple[int, bool, bool]:
        design, budget, iterations = data.design, self.max_iter or _DEFAULT_MAX_ITER, 0
        norms = np.hypot(data.norms, np.sqrt(alpha))
        scales, first_size = 1 / np.where(norms, norms, 1), None
        for run in range(_RUNS + 1):
            descent = design.rmatvec(y - design.matvec(w)) - alpha * w
            feasible = descent * ((w > 0) | (descent > 0)) if self.positive else descent
            size = np.abs(scales * feasible).max()
            first_size = first_size or size
            certified = norm(feasible) <= CERTIFIED_ERROR * alpha * norm(w)
            stationary = certified or size <= (self.tol or _STATIONARY) * first_size
            if certified or (stationary and self.tol) or run == _RUNS or iterations >= budget:
                break
            lowest = -w / (size * scales)
            result = minimize(
                RidgeObjective(design, alpha, scales, descent / size),
                np.zeros(len(w)),
                method=self.method,
                bounds=Bounds(lowest, np.inf) if self.positive else None,
                options={
                    "gtol": max(_GAIN_PER_RUN, (self.tol or 0) * first_size / size / 2),
                    "maxiter": budget - iterations,
                },
            )
            iterations += result.nit
            w += size * scales * result.x
            if self.positive:
                w[(result.x <= lowest) | (w < 0)] = 0
        return iterations, bool(stationary), bool(certified)
