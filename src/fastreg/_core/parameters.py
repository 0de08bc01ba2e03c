"""Checks of scalar parameters, with the messages that scikit-learn's users know."""

from collections.abc import Collection
from math import inf
from typing import Any, NoReturn

import numpy as np

# Testing against these is several times quicker than against the classes of `numbers`.
_INTEGERS = (int, np.integer)
_REALS = (float, int, np.floating, np.integer)


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


def reject(owner: object, name: str, value: object, expected: str) -> NoReturn:
    """Refuse a parameter. `owner` is an estimator, or the name of a function."""
    owner_name = owner if isinstance(owner, str) else type(owner).__name__
    raise InvalidParameterError(
        f"The {name!r} parameter of {owner_name} must be {expected}. Got {value!r} instead."
    )


def check_real(
    owner: object,
    name: str,
    value: Any,
    low: float = 0.0,
    high: float = inf,
    *,
    ends: str = "[)",
) -> float:
    """Return `value` as a float, if it lies in the interval whose brackets are `ends`."""
    if not (
        isinstance(value, _REALS)
        and (low <= value if ends[0] == "[" else low < value)
        and (value <= high if ends[1] == "]" else value < high)
    ):
        reject(owner, name, value, f"a float in the range {ends[0]}{low}, {high}{ends[1]}")
    return float(value)


def check_integer(owner: object, name: str, value: Any, low: int = 1, high: float = inf) -> int:
    """Return `value` as an int, if it lies between `low` and `high` inclusive."""
    if not (isinstance(value, _INTEGERS) and low <= value <= high):
        bracket = ")" if high == inf else "]"
        reject(owner, name, value, f"an int in the range [{low}, {high}{bracket}")
    return int(value)


def check_flags(owner: object, *names: str) -> None:
    """Require the estimator's attributes `names` to be booleans."""
    for name in names:
        value = getattr(owner, name)
        if value is not True and value is not False and not isinstance(value, np.bool_):
            reject(owner, name, value, "True or False")


def check_option(owner: object, name: str, value: object, options: Collection[str | None]) -> None:
    if not ((value is None or isinstance(value, str)) and value in options):
        reject(owner, name, value, "one of " + ", ".join(map(repr, options)))


def check_n_jobs(owner: object, value: Any) -> None:
    if value is not None and not (isinstance(value, _INTEGERS) and value != 0):
        reject(owner, "n_jobs", value, "None or a non-zero int")
