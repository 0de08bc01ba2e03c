"""Divides the queries into patches, and fits those with enough queries on a grid each."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.simd import kernel
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.local.methods import Request
from fastreg.local.points import extents
from fastreg.local.problem import Problem

if TYPE_CHECKING:
    from fastreg.local.smoother import Smoother

# By the number of features:
_PATCH_WIDTH = {1: 1024.0, 2: 96.0}  # in bandwidths; it bounds a grid's memory
_FEWEST_QUERIES = {1: 128, 2: 1024}  # for a grid to cost less than tiles
_POINTS_PER_TASK = {1: 8192, 2: 1024}
_CENTRED_PATCH_WIDTH = 4.0
# A centred grid costs several plain ones, and pays only if tiles would visit many rows.
_CENTRED_COST = 4
_MOST_SPREADING_TASKS = 16

Block = tuple[int, int]


def fit_on_grids(smoother: Smoother, request: Request) -> None:
    features = len(smoother.scale)
    _fit_patches(smoother, request, _PATCH_WIDTH[features], _FEWEST_QUERIES[features], False)


def fit_on_centred_grids(smoother: Smoother, request: Request) -> None:
    fewest = _CENTRED_COST * _FEWEST_QUERIES[len(smoother.scale)]
    _fit_patches(smoother, request, _CENTRED_PATCH_WIDTH, fewest, True)


def _fit_patches(
    smoother: Smoother, request: Request, width: float, fewest: int, centred: bool
) -> None:
    # Tiles cost the product of rows and queries, and a grid their sum.
    if 1 / len(request) + 1 / len(smoother.rows.y) > 1 / fewest:
        return
    order, patches = _find_patches(request.queries, width / smoother.scale, fewest)
    if not patches:
        return
    grouped = request if order is None else request.subset(order)
    problem = grouped.problem(smoother)

    def fit(patch: Block) -> None:
        origin = np.median(grouped.queries[:, slice(*patch)], axis=1) if centred else None
        _fit_patch(smoother, problem, patch, origin, request.noise is not None)

    # Large patches share out their own work; small ones are shared out whole.
    limit = 4 * _POINTS_PER_TASK[len(smoother.scale)]
    for start, stop in patches:
        if stop - start > limit or len(patches) == 1:
            fit((start, stop))
    if len(patches) > 1:
        small = [(start, stop) for start, stop in patches if stop - start <= limit]
        parallel_map(fit, small, smoother.n_jobs, progress=smoother.progress if small else None)
    if order is not None:
        request.problem(smoother).output[:, order] = problem.output


def _find_patches(
    queries: Floats, widths: Floats, fewest: int
) -> tuple[Indices | None, list[Block]]:
    """An order, or None to keep the present one, and the well-filled patches in that order."""
    count = queries.shape[1]
    if (extents(queries) <= widths).all():
        return None, [(0, count)]
    offsets = queries - queries[:, count // 2, None]
    cells = np.floor(offsets / widths[:, None] + 0.5)
    order = None if len(queries) == 1 else np.lexsort(cells)
    if order is not None:
        cells = cells[:, order]
    # Far enough out, rounding puts distant queries in one cell.
    is_edge = (cells[:, 1:] != cells[:, :-1]).any(axis=0) | (np.abs(cells[:, 1:]) > 1e14).any(
        axis=0
    )
    edges = np.flatnonzero(np.r_[True, is_edge, True])
    filled = np.flatnonzero(np.diff(edges) >= fewest)
    return order, list(zip(edges[filled].tolist(), edges[filled + 1].tolist(), strict=True))


def _fit_patch(
    smoother: Smoother, problem: Problem, patch: Block, origin: Floats | None, variance: bool
) -> None:
    gridding = kernel("fastreg.local.gridding")
    size = _POINTS_PER_TASK[len(smoother.scale)]

    def spread_rows(squared: bool) -> Any:
        grid = gridding.Grid(problem, patch, squared, origin)
        leaves = max(size // gridding.LEAF_SIZE, -(-grid.leaf_count // _MOST_SPREADING_TASKS))
        blocks = row_blocks(grid.leaf_count, leaves) or [(0, 0)]
        values, *others = parallel_map(grid.spread, blocks, smoother.n_jobs)
        for part in others:
            values += part
        grid.values = values
        return grid

    grids = spread_rows(False), spread_rows(True) if variance else None
    start, stop = patch
    blocks = [(start + low, start + high) for low, high in row_blocks(stop - start, size)]
    progress = smoother.progress if len(blocks) > 4 else None
    fit = partial(gridding.fit_block, problem, *grids)
    parallel_map(fit, blocks, smoother.n_jobs, progress=progress)
