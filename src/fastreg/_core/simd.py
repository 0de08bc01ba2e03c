"""Run-time choice among the builds of a ``# build: simd`` kernel."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

# NumPy 2.4 names whole x86-64 levels; earlier releases name their parts.
_CPU_FEATURES: dict[str, list[set[str]]] = {
    "baseline": [set()],
    "avx2": [{"X86_V3"}, {"AVX2", "FMA3"}],
    "avx512": [{"X86_V4"}, {"AVX512_SKX"}],
}


def available_levels() -> list[str]:
    """Levels that were built, that this CPU runs and that FASTREG_SIMD allows, lowest first."""
    names = list(_CPU_FEATURES)
    cap = os.environ.get("FASTREG_SIMD") or names[-1]
    if cap not in names:
        raise ValueError(f"FASTREG_SIMD must be one of {', '.join(names)}. Got {cap!r} instead.")
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    cpu = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return [
        name
        for name in names[: names.index(cap) + 1]
        if any(needed <= cpu for needed in _CPU_FEATURES[name])
        and find_spec(f"fastreg._core.primitives_{name}")
    ]


level = available_levels()[-1]
_listeners: list[Callable[[], None]] = []


@cache
def kernel(name: str) -> Any:
    """The build of the module `name` for the level in use. Look it up at each call."""
    return import_module(f"{name}_{level}")


def follow_level(listener: Callable[[], None]) -> None:
    """Call `listener` now and whenever the level changes."""
    _listeners.append(listener)
    listener()


def use_level(name: str) -> None:
    """Switch every kernel to another available level. No kernel may be running."""
    global level
    level = name
    kernel.cache_clear()
    for listener in _listeners:
        listener()
