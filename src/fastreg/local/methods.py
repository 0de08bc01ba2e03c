"""Runs each kernel over blocks of queries. A method fills in the fits it can vouch for."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from fastreg._core.arrays import Floats, Indices
from fastreg._core.simd import kernel
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.local import descent
from fastreg.local.problem import Problem

if TYPE_CHECKING:
    from fastreg.local.smoother import Smoother

PowerTree = tuple[Floats, Floats]

# Operations that make a task worth handing to a thread.
_TASK_WORK = 4_000_000
# With fewer queries, summing each window costs less than a tree of power sums.
_FEWEST_FOR_POWER_SUMS = 4
_LEAVES_PER_TASK = 1024
_QUERIES_PER_SWEEP = 4096


@dataclass
class Request:
    """Ordered queries of shape (features, m), and what is wanted of them."""

    queries: Floats
    radii: Floats | None = None
    left_out: Indices | None = None  # for each query, the row at it that must not count
    noise: Floats | None = None  # for each row, its variance
    power_trees: tuple[PowerTree, PowerTree | None] | None = None
    _problem: Problem | None = field(default=None, init=False)

    def __len__(self) -> int:
        return self.queries.shape[1]

    def problem(self, smoother: Smoother) -> Problem:
        if self._problem is None:
            self._problem = Problem(smoother, self.queries, self.left_out, self.noise)
        self._problem.use_radii(self.radii)
        return self._problem

    def subset(self, chosen: Indices) -> Request:
        return Request(
            self.queries.take(chosen, axis=1),
            None if self.radii is None else self.radii[chosen],
            None if self.left_out is None else self.left_out[chosen],
            self.noise,
            self.power_trees,
        )


def fit_directly(smoother: Smoother, request: Request, shares: Floats | None = None) -> None:
    if request.radii is None:
        request.radii = smoother.radii(request.queries, request.left_out is not None)
    fit = partial(kernel("fastreg.local.direct").fit_block, request.problem(smoother), shares)
    work = len(smoother.rows.y) * (smoother.basis.terms**2 + 20)
    size = max(_TASK_WORK // work, min(len(request) // 64, 512))
    parallel_map(fit, row_blocks(len(request), size), smoother.n_jobs, progress=smoother.progress)


def fit_in_tiles(smoother: Smoother, request: Request) -> None:
    if len(request) == 1:
        return
    tiles = kernel("fastreg.local.tiles")
    work = tiles.TILE * len(smoother.rows.y) * (smoother.basis.monomials + 20)
    # Blocks start at multiples of a tile, where the order of the queries is most compact.
    size = tiles.TILE * max(1, _TASK_WORK // work, len(request) // (256 * tiles.TILE))
    blocks = [(start, min(start + size, len(request))) for start in range(0, len(request), size)]
    fit = partial(tiles.fit_block, request.problem(smoother))
    parallel_map(fit, blocks, smoother.n_jobs, progress=smoother.progress)


def fit_by_sweep(smoother: Smoother, request: Request) -> None:
    count = len(request)
    if count < _FEWEST_FOR_POWER_SUMS:
        return
    problem, weights, noise = request.problem(smoother), smoother.rows.weights, request.noise
    sweep = kernel("fastreg.local.sweep")
    request.power_trees = trees = (
        _power_tree(sweep, smoother, problem, False, weights),
        None
        if noise is None
        else _power_tree(sweep, smoother, problem, True, weights * noise * weights),
    )
    if count <= _QUERIES_PER_SWEEP:
        sweep.fit_block(problem, *trees, (0, count))
        return
    blocks = row_blocks(count, min(max(_QUERIES_PER_SWEEP, count // 32), 32768))
    fit = partial(sweep.fit_block, problem, *trees)
    parallel_map(fit, blocks, smoother.n_jobs, progress=smoother.progress)


def fit_by_descent(smoother: Smoother, request: Request) -> None:
    if request.power_trees:
        fit = partial(descent.fit_block, request.problem(smoother), *request.power_trees)
        blocks = row_blocks(len(request), 1024)
        parallel_map(fit, blocks, smoother.n_jobs, progress=smoother.progress)


def _power_tree(
    sweep: Any, smoother: Smoother, problem: Problem, squared: bool, weights: Floats
) -> PowerTree:
    tree = weights, sweep.new_nodes(problem, squared)
    subtrees = len(smoother.rows.boxes) // (2 * _LEAVES_PER_TASK)
    if subtrees:
        fill = partial(sweep.sum_nodes, problem, squared, tree)
        parallel_map(fill, range(subtrees, 2 * subtrees), smoother.n_jobs)
    sweep.sum_nodes(problem, squared, tree, 1, subtrees)
    return tree
