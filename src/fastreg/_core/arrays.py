"""The kinds of array that users pass, and their names in annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
# A checked X: a float32 or float64 ndarray, or a CSR or CSC matrix or array.
Features: TypeAlias = Any


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def refuse_unconvertible(**arrays: Any) -> None:
    """Refuse what NumPy would convert silently, by ignoring a mask or gathering a cluster."""
    for name, array in arrays.items():
        if np.ma.is_masked(array):
            raise ValueError(f"{name} has masked values. Drop those rows or fill them in first.")
        if is_dask(array):
            raise ValueError(
                f"{name} is a Dask collection, but this call needs all rows in memory at once. "
                f"If they fit there, pass {name}.compute()."
            )
