"""Checks of parameters, with the messages that scikit-learn's users know."""

from collections.abc import Collection
from math import inf
from typing import Any, NoReturn

import numpy as np

from fastreg._core.arrays import Floats

# Testing against these is several times quicker than against the classes of `numbers`.
_INTEGERS = (int, np.integer)
_REALS = (float, int, np.floating, np.integer)


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value."""


def _subject(owner: object, name: str) -> str:
    return f"The {name!r} parameter of {owner if isinstance(owner, str) else type(owner).__name__}"


def reject(owner: object, name: str, value: object, expected: str) -> NoReturn:
    """Refuse a parameter. `owner` is an estimator, or the name of a function."""
    message = f"{_subject(owner, name)} must be {expected}. Got {value!r} instead."
    raise InvalidParameterError(message)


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


def check_penalties(owner: object, name: str, value: Any, *, allow_zero: bool = True) -> Floats:
    """Return one or more finite, non-negative numbers as a new vector."""
    expected = "a float or a non-empty sequence of floats"
    try:
        given = np.array(value, ndmin=1)
        kinds = "biufO" if np.ndim(value) else "iuf"  # a mask can serve as penalty factors
        penalties = given.astype(np.float64) if given.dtype.kind in kinds else np.empty(0)
    except (TypeError, ValueError, OverflowError):
        reject(owner, name, value, expected)
    if penalties.ndim != 1 or len(penalties) == 0:
        reject(owner, name, value, expected)
    valid = np.isfinite(penalties) & (penalties >= 0 if allow_zero else penalties > 0)
    if not valid.all():
        first, relation = valid.argmin(), ">=" if allow_zero else ">"
        raise InvalidParameterError(
            f"{_subject(owner, name)} is out of range: "
            f"{name}[{first}] == {given[first]}, must be {relation} 0.0 and finite."
        )
    return penalties


def check_interval(level: Any, kind: Any) -> float:
    """Check the arguments of ``predict_interval``, and return the level."""
    check_option("predict_interval", "kind", kind, ("confidence", "prediction"))
    return check_real("predict_interval", "level", level, 0, 1, ends="()")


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
