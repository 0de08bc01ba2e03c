"""Poses a quantile regression as a well-conditioned linear program, on the columns that matter."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from fastreg._core.arrays import Features, Floats, Indices
from fastreg._core.inputs import require_finite
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.design import make_design
from fastreg.linear.pinball.interior_point import typical_size
from fastreg.linear.pinball.program import Optimum, solve_program
from fastreg.linear.pinball.vertex import polish
from fastreg.linear.squares.problem import Problem, centre
from fastreg.linear.squares.rank import invert
from fastreg.linear.squares.tall import reduce_tall
from fastreg.linear.squares.wide import reduce_wide

# The program is held as a dense matrix of at most this many values, or as many as X stores.
_LARGEST_PROGRAM = 1 << 28
# A penalty below this share of every column's norm only breaks ties, as it does at this size.
_FAINTEST_PENALTY = 1e-11
_NEGLIGIBLE = 1e-8
_FIRST_COLUMNS = 64
_BLOCK_ELEMENTS = 1 << 18


class QuantileFit(NamedTuple):
    coef: Floats
    intercept: float
    iterations: int
    converged: bool


class QuantileProblem:
    """Minimise the weighted mean pinball loss plus ``alpha * |coef|_1``."""

    def __init__(
        self, X: Features, y: Floats, weights: Floats | None, quantile: float, centred: bool
    ) -> None:
        require_finite(y=y)
        if weights is not None:
            if not weights.all():
                require_finite(X=X)
                X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
            weights = weights / weights.max()
        self.X, self.weights, self.quantile, self.centred = X, weights, quantile, centred
        self.row_scales = np.ones(len(y)) if weights is None else weights
        self.level = float(np.quantile(y, quantile, method="nearest")) if centred else 0.0
        self.unit = float(np.abs(y - self.level).max()) or 1.0
        self.raw_y, self.y = y, (y - self.level) / self.unit

    def solve(self, alpha: float, max_iter: int) -> QuantileFit:
        """With a penalty, columns enter a working set until no other could lower the loss."""
        p, penalty = self.X.shape[1], alpha * float(self.row_scales.sum())
        if alpha == 0:
            return self._solve_on(self.X, 0.0, max_iter)[0]
        data = centre(Problem(make_design(self.X), self.y[:, None], self.centred))
        design, varying = data.design, data.norms[data.norms > 0]
        penalty = max(penalty, _FAINTEST_PENALTY * varying.min() if len(varying) else 0)
        coef, columns, iterations = np.zeros(p), np.zeros(0, np.intp), 0
        slopes = design.rmatvec(self.row_scales * (self.quantile - (self.y < 0)) * (self.y != 0))
        entering = self._strongest(slopes, penalty / 2, columns)
        while True:
            columns = np.union1d(columns, entering)
            X = self.X if len(columns) == p else self.X[:, columns]
            fit, optimum = self._solve_on(X, penalty, max_iter)
            iterations += fit.iterations
            slopes = design.rmatvec(self.row_scales * optimum.multipliers[: len(self.y)])
            entering = self._strongest(slopes, penalty, columns)
            if len(entering) == 0 or not fit.converged:
                coef[columns] = fit.coef
                return fit._replace(coef=coef, iterations=iterations)

    @staticmethod
    def _strongest(slopes: Floats, threshold: float, columns: Indices) -> Indices:
        """The other columns with the steepest slopes above the threshold; at most as many again."""
        sizes = np.abs(slopes)
        sizes[columns] = 0
        order = np.argsort(-sizes, kind="stable")[: max(len(columns), _FIRST_COLUMNS)]
        return order[sizes[order] > threshold]

    def _solve_on(self, X: Features, penalty: float, max_iter: int) -> tuple[QuantileFit, Optimum]:
        # A weight scales a row, and the penalty on a coefficient is the loss at the median of a
        # further row, which is zero but for twice the penalty in that column.
        (n, p), extra = X.shape, X.shape[1] if penalty else 0
        if (n + extra) * (p if penalty else min(n, p)) > max(_LARGEST_PROGRAM, 2 * self.X.size):
            raise ValueError(
                f"QuantileRegressor would need a dense matrix of {n} rows and {p} columns, which "
                "is too large. Use a larger alpha, or fewer columns."
            )
        origin, offset, whitening, whitened = self._whiten(X, 2 * penalty)
        if penalty:
            whitened[n:, self.centred :] = 2 * penalty * whitening
        constant = 1 / np.linalg.norm(self.row_scales)
        if self.centred:
            whitened[:n, 0] = constant * self.row_scales
        optimum = solve_program(
            whitened,
            np.append(self.y * self.row_scales, np.zeros(extra)),
            np.repeat([self.quantile, 0.5], [n, extra]),
            max_iter,
        )
        b = optimum.b * self.unit
        coef = whitening @ b[self.centred :]
        if extra:
            # The row of a faint penalty looks exact at any coefficient, so check the effect too.
            effects = np.abs(coef) * centre(self._least_squares(X)).norms
            negligible = _NEGLIGIBLE * (np.abs(b).sum() + self.unit * typical_size(self.y))
            coef[optimum.exact[n:] & (effects <= negligible)] = 0
        intercept = 0.0
        if self.centred:
            intercept = (self.level - origin @ coef) + (constant * b[0] - offset @ coef)
        exact = np.flatnonzero(optimum.exact[:n])
        coef, intercept = polish(X[exact], self.raw_y[exact], coef, intercept, self.centred)
        return QuantileFit(coef, intercept, optimum.iterations, optimum.converged), optimum

    def _least_squares(self, X: Features) -> Problem:
        squares = None if self.weights is None else self.weights**2
        return Problem(make_design(X, None, squares), np.zeros((X.shape[0], 0)), self.centred)

    def _whiten(self, X: Features, diagonal: float) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean of X as origin and offset, T, and the program's matrix with (X - mean) T in it.

        T makes the columns orthonormal once the penalty's rows, ``diagonal * I``, are added.
        """
        (n, p), first = X.shape, int(self.centred)
        if p == 0:
            return np.zeros(0), np.zeros(0), np.zeros((0, 0)), np.zeros((n, first))
        problem = self._least_squares(X)
        if problem.is_wide and not diagonal:
            reduction = reduce_wide(problem, centre(problem), problem.epsilon(0.0))
        else:
            reduction = reduce_tall(problem, diagonal**2, problem.epsilon(diagonal))
        whitening, basis = invert(reduction.triangle), reduction.basis
        rank = len(whitening)
        if basis is not None:
            whitening = basis @ whitening
            if diagonal:  # unlike ridge, this penalty may prefer a point outside the row space
                whitening = np.hstack([whitening, null_space(basis.T) / diagonal])
        design = problem.design.variant(reduction.origin, problem.design.weights)
        design.prepare_rows()
        matrix = np.zeros((n + (p if diagonal else 0), first + whitening.shape[1]), order="F")

        def fill(rows: tuple[int, int]) -> None:
            block = design.row_block(*rows)
            block -= self.row_scales[slice(*rows), None] * reduction.offset
            # Directions outside the row space stay exactly zero in the rows of the data.
            np.matmul(
                whitening[:, :rank].T, block.T, out=matrix[slice(*rows), first : first + rank].T
            )

        parallel_map(fill, row_blocks(n, max(min(_BLOCK_ELEMENTS // p, n // 2), 256)))
        return reduction.origin, reduction.offset, whitening, matrix
