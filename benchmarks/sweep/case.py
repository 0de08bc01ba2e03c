from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    """`contenders` take no arguments, and one is "fastreg". A lower `loss(result)` is better.

    fastreg's answer is right if its loss is within `slack` of the best peer's.
    """

    description: str
    contenders: dict[str, Callable]
    loss: Callable[..., float]
    slack: float


def log_uniform(rng, low, high):
    return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))


def pick(rng, *options):
    return options[rng.integers(len(options))]
