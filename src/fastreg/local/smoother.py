"""A local regression with its settings fixed, and the choice among the ways to evaluate it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from fastreg._core.arrays import Floats, Indices
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.local import methods
from fastreg.local.gaussian_grid import fit_on_centred_grids, fit_on_grids
from fastreg.local.methods import Request
from fastreg.local.neighbours import neighbour_distances
from fastreg.local.ordering import arrange
from fastreg.local.points import confined
from fastreg.local.problem import MAX_SHARED_TERMS, Basis, Kernel
from fastreg.local.rows import Rows

Method = Callable[["Smoother", Request], None]

# No scaled coordinate goes beyond this, so that squared distances stay finite.
FARTHEST = 1e151
# Queries are ordered down to runs of this length, the smallest tile.
_QUERY_RUN = 8
_GAUSSIAN = int(Kernel.GAUSSIAN)

basis_for = lru_cache(maxsize=16)(Basis)


@dataclass
class Smoother:
    """Distances are measured after multiplying each feature by `scale`.

    The Gaussian kernel then has bandwidth 1. A compact kernel's radius is `stretch` times the
    distance to neighbour number `neighbours`, and at least `least_radius`. Only robust passes
    give rows a weight of zero, and they set `has_rejected_rows`.
    """

    rows: Rows
    scale: Floats
    kernel: int
    degree: int
    neighbours: int = 1
    stretch: float = 1.0
    least_radius: float = 0.0
    max_extrapolation: float = np.inf
    has_rejected_rows: bool = False
    n_jobs: int | None = None
    progress: str | None = None

    @property
    def basis(self) -> Basis:
        return basis_for(len(self.scale), self.degree)

    def use_weights(self, weights: Floats) -> None:
        """Replace the rows' weights. Some may be zero."""
        self.rows = self.rows._replace(weights=weights)
        self.has_rejected_rows = int(np.count_nonzero(weights)) < len(weights)
        self.__dict__.pop("_survivors", None)

    def radii(self, queries: Floats, leave_out: bool = False) -> Floats:
        """The radius at each query; for the Gaussian kernel, the distance to the nearest row."""
        distances = self.distances(queries, self.neighbours + leave_out)
        if self.stretch != 1 or self.least_radius:
            distances *= self.stretch
            distances.clip(self.least_radius, 100 * FARTHEST, out=distances)
        return distances

    def distances(self, queries: Floats, neighbour: int) -> Floats:
        """From each query to the row that is this number in order of distance."""
        rows, distances = self.rows, np.empty(queries.shape[1])
        neighbour = min(neighbour, len(rows.y))
        search = partial(
            neighbour_distances, rows.points, rows.boxes, self.scale, queries, neighbour, distances
        )
        size = 65536 if len(queries) == 1 else 512
        parallel_map(search, row_blocks(len(distances), size), self.n_jobs)
        return distances

    def evaluate(self, queries: Floats, noise: Floats | None = None) -> Floats:
        """`solve` for queries of shape (features, m) in any order."""
        queries = confined(queries, self.rows.boxes, self.scale, FARTHEST)
        queries, order = arrange(queries, self.scale, _QUERY_RUN)
        ordered = self.solve(Request(queries, noise=noise))
        results = np.empty(ordered.shape)
        for line in range(len(ordered)):
            results[line][order] = ordered[line]
        return results

    def solve(self, request: Request) -> Floats:
        """The fit at each query in the rows' units, with shape (1, m).

        If the request has each row's noise variance, two more lines follow: the share that a
        row of weight 1 at the query has in the fit, and the fit's variance.
        """
        if request.radii is None and self.kernel != _GAUSSIAN:
            request.radii = self.radii(request.queries, request.left_out is not None)
        return self._finish(request, self._methods())

    def _methods(self) -> list[Method]:
        """Fastest first. Each leaves to the next the queries it cannot vouch for."""
        features = len(self.scale)
        chosen: list[Method] = []
        gaussian = self.kernel == _GAUSSIAN
        if not gaussian and features == 1:
            chosen = [methods.fit_by_sweep, methods.fit_by_descent]
        elif gaussian and features <= 2:
            chosen = [fit_on_grids, fit_on_centred_grids, methods.fit_in_tiles]
        elif self.basis.terms <= MAX_SHARED_TERMS:
            chosen = [methods.fit_in_tiles]
        if self.has_rejected_rows:
            # The others never vouch for a line through one row, but do for its mean.
            chosen.insert(len(chosen) if self.degree else 0, Smoother._fit_starved)
        return [*chosen, methods.fit_directly]

    def _finish(self, request: Request, remaining: list[Method]) -> Floats:
        problem = request.problem(self)
        results = problem.output
        for position, method in enumerate(remaining, 1):
            method(self, request)
            unfinished = problem.unfinished()
            if unfinished == 0:
                break
            if unfinished < results.shape[1]:
                pending = np.flatnonzero(np.isnan(results[0]))
                results[:, pending] = self._finish(request.subset(pending), remaining[position:])
                break
        return results

    @cached_property
    def _survivors(self) -> tuple["Smoother", Indices]:
        """The smoother of the rows that still have weight, and their indices."""
        kept = np.flatnonzero(self.rows.weights)
        if len(self.scale) > 1:
            kept = kept[arrange(self.rows.points.take(kept, axis=1), self.scale)[1]]
        return replace(self, rows=self.rows.subset(kept), has_rejected_rows=False), kept

    def _starved(self, queries: Floats, radii: Floats) -> Indices:
        """The queries whose windows hold fewer than two rows with weight."""
        second = self._survivors[0].distances(queries, 2)
        return np.flatnonzero(second > radii * (1 - 1e-14))

    def _fit_starved(self, request: Request) -> None:
        """Count the neighbours of starved windows among the rows that still have weight."""
        assert request.radii is not None
        starved = self._starved(request.queries, request.radii)
        if len(starved):
            survivors, kept = self._survivors
            noise = None if request.noise is None else request.noise[kept]
            again = Request(request.queries.take(starved, axis=1), noise=noise)
            request.problem(self).output[:, starved] = survivors.solve(again)

    def matrix(self, queries: Floats) -> Floats:
        """The share of every row in the fit at every query. For small data only."""
        radii = self.radii(queries)
        shares = np.zeros((len(radii), len(self.rows.y)))
        methods.fit_directly(self, Request(queries, radii, noise=self.rows.weights), shares)
        if self.has_rejected_rows and len(starved := self._starved(queries, radii)):
            survivors, kept = self._survivors
            shares[starved] = 0
            shares[np.ix_(starved, kept)] = survivors.matrix(queries.take(starved, axis=1))
        return shares
