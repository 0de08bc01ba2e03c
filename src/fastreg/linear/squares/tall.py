"""Reductions of problems with more rows than columns, by the cheapest way that keeps the digits."""

from math import sqrt

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf, dtpqrt

from fastreg._core.arrays import Floats
from fastreg._core.factorisations import pivoted_qr
from fastreg._core.inputs import reject_non_finite
from fastreg._core.precision import EPSILON, SMALLEST_SQUARE
from fastreg._core.threads import blas_threads_for
from fastreg.linear.row_summary import (
    RowSummary,
    TriangularSummary,
    stacked_factor,
    summarise,
    triangularise,
)
from fastreg.linear.squares.problem import Problem, centre_targets, mean_of_rows
from fastreg.linear.squares.rank import (
    arithmetic_error,
    column_rounding,
    count_independent,
    invert,
    row_space,
)
from fastreg.linear.squares.reduction import MAX_AMPLIFICATION, Reduction, reduce_products

# Further batches cannot be refined against these rows, so their summary must be this accurate.
_CONTINUABLE_NOISE = 1e-10


def summary_holds_targets(problem: Problem) -> bool:
    """Whether the targets are few enough to afford their cross-products with each other."""
    return problem.Y.shape[1] <= max(problem.design.n_features, 32)


def reduce_tall(
    problem: Problem, alpha: float, epsilon: float, summary: RowSummary | None = None
) -> Reduction:
    """Reduce the problem, from its `summary` if that is at hand and accurate enough."""
    design, centred, p = problem.design, problem.centred, problem.design.n_features
    if summary is None:
        if not summary_holds_targets(problem):
            features_only = problem.for_targets(np.arange(0))
            return _add_targets(reduce_tall(features_only, alpha, epsilon), problem)
        summary = summarise(design, problem.Y)
    if not _targets_underflow(summary, problem):
        with blas_threads_for(p, threaded_from=64):
            reduction = reduce_products(summary, p, centred, alpha, epsilon)
        if reduction is None:
            reduction = _reduce_dependent(problem, summary, alpha, epsilon)
        elif reduction.noise <= _CONTINUABLE_NOISE:
            reduction.summary = summary
        if reduction is not None:
            return reduction
    triangular = triangularise(design, problem.Y, summary.origin)
    reduction = penalise(
        reduce_triangular(triangular, p, centred, epsilon, design.n_samples), alpha
    )
    reduction.summary = triangular
    return reduction


def _targets_underflow(summary: RowSummary, problem: Problem) -> bool:
    Y, p = problem.Y, problem.design.n_features
    for t in range(Y.shape[1]):
        if summary.products.item(p + t, p + t) < SMALLEST_SQUARE:
            lowest, highest = Y[:, t].min(), Y[:, t].max()
            if lowest < highest or (highest != 0 and not problem.centred):
                return True
    return False


def reduce_triangular(
    summary: TriangularSummary, p: int, centred: bool, epsilon: float, length: int
) -> Reduction:
    """The unpenalised reduction of a summary of `length` rows and `p` features, of any rank."""
    factor = summary.factor if centred else summary.factor_about_zero()
    norms = np.hypot.reduce(factor, axis=0, initial=0)
    rounding = column_rounding(
        norms[:p], summary.mean[:p] * centred, summary.weight, epsilon, arithmetic_error(length)
    )
    scaled = factor[:p, :p] / rounding
    basis, rank = None, count_independent(scaled)
    if rank < p:
        pivoted, order = pivoted_qr(scaled, mode="r")
        rank = count_independent(pivoted)
    if rank < p:
        basis = row_space(pivoted[:rank], order, rounding)
        factor = stacked_factor(np.hstack([factor[:p, :p] @ basis, factor[:p, p:]]))
    triangle = np.ascontiguousarray(factor[:rank, :rank])
    rotated = np.ascontiguousarray(factor[:rank, rank:].T)
    return Reduction(
        summary.weight, centred, (summary.origin, summary.offset), basis, triangle, rotated,
        norms[p:] ** 2, 0.0, orthogonal_noise(triangle),
    )  # fmt: skip


def orthogonal_noise(triangle: Floats) -> float:
    """The relative error of solutions from a triangle that came from a QR factorisation."""
    inverse = invert(triangle / np.hypot.reduce(triangle, axis=0, initial=0))
    return EPSILON * float(np.linalg.norm(inverse) + 1)


def _reduce_dependent(
    problem: Problem, summary: RowSummary, alpha: float, epsilon: float
) -> Reduction | None:
    """Reduce from cross-products when some columns plainly repeat others, as dummies do.

    Cross-products can only suggest a dependence, so it is confirmed against the rows. Returns
    None if it is not, or if the other columns are ill conditioned.
    """
    p, centred = problem.design.n_features, problem.centred
    products = summary.products if centred else summary.products_about_zero()
    squares = products.diagonal()[:p]
    norms = np.sqrt(np.where(squares > SMALLEST_SQUARE, squares, 0))
    mean, error = summary.mean[:p] * centred, arithmetic_error(problem.design.n_samples)
    rounding = column_rounding(norms, mean, summary.weight, epsilon, error)
    scales = (norms > rounding) / np.maximum(norms, rounding)
    correlations = products[:p, :p] * scales * scales[:, None]
    factor, pivots, rank, _ = dpstrf(correlations, tol=1 / MAX_AMPLIFICATION)
    if rank == p or not np.isfinite(factor).all():
        return None
    order = pivots - 1
    trapezoid = np.triu(factor[:rank]) * norms[order]
    if not _confirm_dependence(problem, summary, trapezoid / rounding[order], order, rounding):
        return None

    error /= np.abs(factor.diagonal()[:rank]).min(initial=1)
    rounding = column_rounding(norms, mean, summary.weight, epsilon, error)
    basis = row_space(trapezoid / rounding[order], order, rounding)
    change = np.eye(len(products), len(products) - p + rank, rank - p)
    change[:p, :rank] = basis
    projected = RowSummary(
        summary.weight,
        summary.origin @ change,
        summary.offset @ change,
        change.T @ summary.products @ change,
    )
    reduction = reduce_products(projected, rank, centred, alpha, epsilon)
    if reduction is None:
        return None
    return reduction.replace(basis=basis, location=(summary.origin, summary.offset))


def _confirm_dependence(
    problem: Problem, summary: RowSummary, trapezoid: Floats, order: np.ndarray, rounding: Floats
) -> bool:
    """Whether an irregular mixture of the supposed null vectors takes X to within rounding."""
    (rank, p), design = trapezoid.shape, problem.design
    head, kept = trapezoid[:, :rank], order[:rank]
    relations = solve_triangular(head, trapezoid[:, rank:]) if rank else np.zeros((0, p))
    mixture = 2 + np.cos(np.arange(p - rank) ** 2)
    shares = mixture / (1 + np.abs(relations).sum(axis=0))
    null = np.empty(p)
    null[order] = np.append(-relations @ shares, shares)
    if problem.centred:
        design = design.variant(summary.origin[:p], design.weights)
    with np.errstate(all="ignore"):
        image = design.matvec(null / rounding)
        if problem.centred:
            roots = np.ones(len(image)) if design.root_weights is None else design.root_weights
            image -= roots * (roots @ image / summary.weight)
        # The part that the kept columns explain is only the error of `relations`.
        explained = design.rmatvec(image)[kept] / rounding[kept] @ invert(head)
        return bool(image @ image - explained @ explained <= mixture @ mixture)


def _add_targets(reduction: Reduction, problem: Problem) -> Reduction:
    """Complete the reduction of X alone with the problem's targets."""
    design = problem.design.variant(reduction.origin, problem.design.weights)
    with np.errstate(all="ignore"):
        origin, offset, targets = centre_targets(problem)
        total_squares = np.einsum("ij,ij->j", targets, targets)
    if not np.isfinite(total_squares).all():
        reject_non_finite(y=problem.Y)
    if not problem.centred:
        origin = mean_of_rows(problem.Y, design.weights)
    return reduction.replace(
        location=tuple(map(np.append, reduction.location, (origin, offset))),
        rotated=reduction.rotate(design.rmatmat(targets)),
        total_squares=total_squares,
    )


def select_targets(reduction: Reduction, chosen: np.ndarray) -> Reduction:
    p = reduction.n_features
    columns = np.append(np.arange(p), p + chosen)
    return reduction.replace(
        location=tuple(part[columns] for part in reduction.location),
        rotated=reduction.rotated[chosen],
        total_squares=reduction.total_squares[chosen],
    )


def penalise(reduction: Reduction, alpha: float) -> Reduction:
    """The same reduction at a penalty `alpha` no lower than its own."""
    old, rank = reduction.triangle, len(reduction.triangle)
    if alpha == reduction.alpha or rank == 0:
        return reduction.replace(alpha=alpha)
    extra_rows = sqrt(alpha - reduction.alpha) * np.eye(rank)
    with blas_threads_for(rank, threaded_from=0):
        triangle = np.ascontiguousarray(np.triu(dtpqrt(rank, min(rank, 32), old, extra_rows)[0]))
        # Applying the reflections instead would cancel away a target that alpha shrinks to little.
        rotated = reduction.rotated @ solve_triangular(triangle, old.T, trans="T").T
    return reduction.replace(triangle=triangle, rotated=rotated, alpha=alpha)
