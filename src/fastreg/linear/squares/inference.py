"""Standard errors, tests and intervals from the triangle that a fit leaves behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import eigvalsh
from fastreg._core.parameters import check_integer, check_interval, check_real
from fastreg._core.precision import SMALLEST_SQUARE
from fastreg._core.threads import blas_threads_for, parallel_map, row_blocks
from fastreg.linear.design import Design
from fastreg.linear.squares.problem import Problem, Solution
from fastreg.linear.squares.rank import invert
from fastreg.linear.squares.reduction import Reduction
from fastreg.linear.squares.refinement import residual_squares
from fastreg.linear.squares.report import RegressionSummary

_BLOCK_ELEMENTS = 1 << 17
# A vector that falls short of a space by less than this share of its square lies in it.
_IN_SPAN = 1e-10


def fit_statistics(problem: Problem, solution: Solution, reduction: Reduction) -> dict[str, Any]:
    weights = problem.design.weights
    n_samples = len(problem.Y) if weights is None else int(np.count_nonzero(weights))
    return statistics(
        solution, reduction, n_samples, residual_squares(problem, solution, reduction)
    )


def statistics(
    solution: Solution, reduction: Reduction, n_samples: int, squares: Floats
) -> dict[str, Any]:
    """The fields of an `Inference`, as plain values that an estimator can keep."""
    return {
        "n_samples": n_samples,
        "weight": reduction.weight,
        "centred": reduction.centred,
        "location": reduction.location,
        "basis": reduction.basis,
        "triangle": reduction.triangle,
        "coef": solution.coef,
        "intercept": solution.intercept,
        "residual_squares": squares,
        "total_squares": reduction.total_squares,
    }


def _norm(matrix: Floats) -> float:
    """The largest singular value, which squaring does not blur."""
    unit = np.abs(matrix).max()
    scaled = matrix / unit
    return unit * np.sqrt(eigvalsh(scaled @ scaled.T)[-1])


@dataclass(frozen=True)
class Inference:
    """Classical inference, for independent errors whose variances are sigma^2 / weight."""

    n_samples: int
    weight: float
    centred: bool
    location: tuple[Floats, Floats]
    basis: Floats | None
    triangle: Floats
    coef: Floats
    intercept: Floats
    residual_squares: Floats
    total_squares: Floats

    def __post_init__(self) -> None:
        if self.df_resid < 1:
            raise ValueError(
                f"Inference needs more rows than parameters, but {self.n_samples} rows were "
                "fitted exactly, which leaves no estimate of the noise."
            )
        if ((self.total_squares < SMALLEST_SQUARE) & self.coef.any(axis=1)).any():
            raise ValueError("y is too small for inference: its squares underflow. Rescale it.")

    @property
    def df_resid(self) -> int:
        return self.n_samples - len(self.triangle) - self.centred

    def _inverse_root(self) -> Floats:
        """C, where sigma^2 CC' is the covariance of the coefficients."""
        inverse = invert(self.triangle)
        return inverse if self.basis is None else self.basis @ inverse

    def interval(
        self, design: Design, predictions: Floats, level: float, kind: str
    ) -> tuple[Floats, Floats]:
        """The lower and upper limits around the `predictions` at the rows of the design."""
        level = check_interval(level, kind)
        root, p = self._inverse_root(), design.n_features
        origin, offset = (self.centred * part[:p] for part in self.location)
        design = design.variant(origin, None)
        design.prepare_rows()

        def leverages(rows: tuple[int, int]) -> Floats:
            rotated = (design.row_block(*rows) - offset) @ root
            return np.einsum("ij,ij->i", rotated, rotated)

        blocks = row_blocks(design.n_samples, max(_BLOCK_ELEMENTS // max(p, 1), 64))
        variances = np.concatenate(parallel_map(leverages, blocks))
        variances += self.centred / self.weight + (kind == "prediction")
        sigma = np.sqrt(self.residual_squares / self.df_resid)
        half = np.outer(np.sqrt(variances), sigma * self._t_quantile(level)).reshape(
            predictions.shape
        )
        return predictions - half, predictions + half

    def _t_quantile(self, level: float) -> float:
        return -stdtrit(self.df_resid, (1 - level) / 2)

    def summary(
        self, names: Sequence[str], level: float, target: int | None, change: Floats | None = None
    ) -> RegressionSummary:
        """The summary for one target.

        The triangular matrix `change` maps the intercept and coefficients to those to report.
        """
        level = check_real("summary", "level", level, 0, 1, ends="()")
        (k, p), root_weight = self.coef.shape, np.sqrt(self.weight)
        if target is None and k > 1:
            raise ValueError(f"The model has {k} targets: choose one with summary(target=...).")
        t = check_integer("summary", "target", target or 0, 0, k - 1)
        mean = self.location[0] + self.location[1]
        # The design has the cross-products of `root`, whose pseudo-inverse is `inverse`.
        inverse = self._inverse_root()
        root = self.triangle if self.basis is None else self.triangle @ self.basis.T
        coef, total_squares = self.coef[t], self.total_squares[t]
        if self.centred:
            has_constant, names = True, ["intercept", *names]
            coef = np.append(self.intercept[t], coef)
            root = np.block(
                [[root_weight, root_weight * mean[:p]], [np.zeros((len(root), 1)), root]]
            )
            inverse = np.block(
                [[1 / root_weight, -mean[:p] @ inverse], [np.zeros((p, 1)), inverse]]
            )
        else:
            # The columns may span the constant themselves; the model is then compared with it.
            has_constant = self.weight * float(np.sum((mean[:p] @ inverse) ** 2)) > 1 - _IN_SPAN
            total_squares -= has_constant * self.weight * mean[p + t] ** 2
        with np.errstate(all="ignore"):
            if change is not None:
                coef, inverse, root = change @ coef, change @ inverse, root @ invert(change)
            return self._tabulate(names, coef, root, inverse, level, t, total_squares, has_constant)

    def _tabulate(
        self,
        names: Sequence[str],
        coef: Floats,
        root: Floats,
        inverse: Floats,
        level: float,
        target: int,
        total_squares: float,
        has_constant: bool,
    ) -> RegressionSummary:
        df_resid, df_model = self.df_resid, len(root) - int(has_constant)
        squares = self.residual_squares[target]
        sigma = np.sqrt(squares / df_resid)
        unit_errors = np.hypot.reduce(inverse, axis=1, initial=0)
        std_err = sigma * unit_errors
        unexplained = squares / total_squares
        f_statistic = (1 / unexplained - 1) * df_resid / (df_model or np.nan)
        # The smallest singular value is the reciprocal of the largest of the inverse, and is
        # found accurately that way whatever the units of the columns.
        solvable = len(root) == len(coef) and np.isfinite([root, inverse]).all()
        with blas_threads_for(len(root)):
            condition = _norm(root) * _norm(inverse) if solvable else np.inf
        return RegressionSummary(
            names=tuple(names),
            coef=coef.copy(),
            std_err=std_err,
            t_values=coef / std_err,
            p_values=2 * stdtr(df_resid, -np.abs(coef / std_err)),
            level=level,
            conf_int=coef[:, None] + np.outer(std_err, [-1, 1]) * self._t_quantile(level),
            vif=self._variance_inflation(root, unit_errors, has_constant),
            n_samples=self.n_samples,
            df_model=df_model,
            df_resid=df_resid,
            sigma=float(sigma),
            r_squared=float(1 - unexplained),
            adj_r_squared=float(1 - unexplained * (df_resid + df_model) / df_resid),
            f_statistic=float(f_statistic),
            f_p_value=float(fdtrc(df_model, df_resid, np.maximum(f_statistic, 0))),
            condition_number=float(condition),
        )

    def _variance_inflation(self, root: Floats, unit_errors: Floats, has_constant: bool) -> Floats:
        """1 / (1 - R^2) of each column on the others: NaN for a constant, inf if dependent."""
        p = self.coef.shape[1]
        norms = np.hypot.reduce(root[self.centred :], axis=0, initial=0)
        if has_constant and not self.centred:
            mean = self.location[0][:p] + self.location[1][:p]
            varying_share = 1 - self.weight * (mean / norms) ** 2
            norms = norms * np.sqrt(varying_share) * (varying_share > _IN_SPAN)
        factors = np.where(norms > 0, (norms * unit_errors) ** 2, np.nan)
        if self.basis is not None:
            # Only a column outside every dependence is a vector of the basis by itself.
            alone = (self.basis != 0) & (np.count_nonzero(self.basis, axis=0) == 1)
            factors[-p:][~alone.any(axis=1)] = np.inf
        return factors
