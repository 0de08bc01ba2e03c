"""Cross-validation folds, and their row summaries."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from fastreg._core.arrays import Features, Floats, Indices
from fastreg._core.threads import parallel_map, row_blocks
from fastreg.linear.design import Design, make_design
from fastreg.linear.row_summary import RowSummary, summarise

Fold = tuple[Indices, Indices]
Part = TypeVar("Part")

NO_WEIGHTED_FOLD = "No fold of cv has rows of non-zero weight to both train and test on."
_GATHERED_ELEMENTS = 1 << 20


def splitter_router(estimator: Any) -> MetadataRouter:
    """Routes the extra arguments of the estimator's ``fit`` to its ``cv``."""
    mapping = MethodMapping().add(caller="fit", callee="split")
    router = MetadataRouter(owner=type(estimator).__name__)
    return router.add(splitter=check_cv(estimator.cv), method_mapping=mapping)


def route_metadata(estimator: Any, params: dict[str, Any], child: str, method: str) -> Any:
    """Those of the extra arguments of the estimator's ``fit`` that its child's method wants."""
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", **params).get(child, {}).get(method, {})
    if params:
        raise ValueError(
            f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only supported "
            "if enable_metadata_routing=True, which you can set using `sklearn.set_config`. "
            f"Extra parameters passed are: {sorted(params)}"
        )
    return {}


def split_rows(estimator: Any, X: Features, y: Floats, params: dict[str, Any]) -> list[Fold]:
    """The (train, test) row numbers from ``estimator.cv``.

    `params` are the extra arguments of ``fit``, such as ``groups``. They reach the splitter
    through the estimator's metadata router, where it must be named "splitter".
    """
    routed = route_metadata(estimator, params, "splitter", "split")
    rows = np.arange(len(y))  # indexing it turns masks, lists and negative numbers into numbers
    splits = check_cv(estimator.cv).split(X, y, **routed)
    folds = [(rows[train], rows[test]) for train, test in splits]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used already.")
    return folds


def weighted_folds(folds: list[Fold], weights: Floats) -> list[Fold]:
    """Rows of weight zero are absent, and so is a fold that has no others to fit or to test."""
    kept = [fold for fold in folds if all(weights[rows].any() for rows in fold)]
    if not kept:
        raise ValueError(NO_WEIGHTED_FOLD)
    return kept


def as_slice(rows: Indices) -> slice | Indices:
    """A slice if the rows are consecutive, so that indexing with them makes no copy."""
    return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows


def held_out_summaries(
    design: Design, Y: Floats, folds: list[Fold]
) -> tuple[list[tuple[RowSummary, RowSummary]], RowSummary]:
    """The summaries of each fold's (train, test) rows, and that of all rows.

    For k-fold splits this is one pass over X: the test sets are summarised, and then merged.
    """
    design.prepare_rows()
    if not _is_k_fold(folds, design.n_samples):
        parts = [rows for fold in folds for rows in fold]
        summaries = parallel_map(lambda rows: _summarise(design, Y, rows), parts, design.n_jobs)
        return list(zip(summaries[::2], summaries[1::2], strict=True)), summarise(design, Y)
    tests = parallel_map(lambda fold: _summarise(design, Y, fold[1]), folds, design.n_jobs)
    trains, whole = merge_others(tests, RowSummary.merge)
    return list(zip(trains, tests, strict=True)), whole


def merge_others(parts: list[Part], merge: Callable[[Part, Part], Part]) -> tuple[list[Part], Part]:
    """For each of two or more parts, the merger of all the others; and that of them all."""
    up_to = list(accumulate(parts, merge))
    after = list(accumulate(parts[:0:-1], merge))[::-1]
    return [after[0], *map(merge, up_to, after[1:]), up_to[-2]], up_to[-1]


def _is_k_fold(folds: list[Fold], n_samples: int) -> bool:
    def cover_once(*parts: Indices) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=n_samples) == 1).all())

    return (
        len(folds) > 1
        and cover_once(*(test for _, test in folds))
        and all(cover_once(*fold) for fold in folds)
    )


def _summarise(design: Design, Y: Floats, rows: Indices) -> RowSummary:
    def part(chosen: slice | Indices) -> RowSummary:
        weights = None if design.weights is None else design.weights[chosen]
        return summarise(make_design(design.X[chosen], None, weights, design.n_jobs), Y[chosen])

    if len(rows) == 0:
        width = design.n_features + Y.shape[1]
        return RowSummary(0.0, np.zeros(width), np.zeros(width), np.zeros((width, width)))
    if isinstance(span := as_slice(rows), slice):
        return part(span)
    height = max(_GATHERED_ELEMENTS // design.n_features, design.n_features)
    blocks = row_blocks(len(rows), height)
    return reduce(RowSummary.merge, (part(rows[start:stop]) for start, stop in blocks))
