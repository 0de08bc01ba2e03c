"""NIST's certified nonlinear regressions: the models, and a reader for their files."""

import re
from typing import NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin
from numpy.polynomial.polynomial import polyval


def saturation(x, a, b):
    return a * (1 - exp(-b * x))


def chwirut(x, a, b, c):
    return exp(-a * x) / (b + c * x)


def two_peaks(x, a, b, c, d, e, f, g, h):
    return a * exp(-b * x) + c * exp(-((x - d) ** 2) / e**2) + f * exp(-((x - g) ** 2) / h**2)


def three_decays(x, a, b, c, d, e, f):
    return a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x)


def rational(x, *b):
    split = len(b) // 2 + 1
    return polyval(x, b[:split]) / polyval(x, (1, *b[split:]))


def enso(x, mean, *b):
    cycles = (12, *b[:2]), b[2:5], b[5:]
    return mean + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in cycles)


MODELS = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD": saturation,
    "Chwirut1": chwirut,
    "Chwirut2": chwirut,
    "DanWood": lambda x, a, b: a * x**b,
    "ENSO": enso,
    "Eckerle4": lambda x, a, b, c: a / b * exp(-0.5 * ((x - c) / b) ** 2),
    "Gauss1": two_peaks,
    "Gauss2": two_peaks,
    "Gauss3": two_peaks,
    "Hahn1": rational,
    "Kirby2": rational,
    "Lanczos1": three_decays,
    "Lanczos2": three_decays,
    "Lanczos3": three_decays,
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * exp(b / (x + c)),
    "MGH17": lambda x, a, b, c, d, e: a + b * exp(-x * d) + c * exp(-x * e),
    "Misra1a": saturation,
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1c": lambda x, a, b: a * (1 - (1 + 2 * b * x) ** -0.5),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Nelson": lambda x, a, b, c: a - b * x[0] * exp(-c * x[1]),
    "Rat42": lambda x, a, b, c: a / (1 + exp(b - c * x)),
    "Rat43": lambda x, a, b, c, d: a / (1 + exp(b - c * x)) ** (1 / d),
    "Roszman1": lambda x, a, b, c, d: a - b * x - arctan(c / (x - d)) / pi,
    "Thurber": rational,
}


class Certified(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    starts: np.ndarray
    parameters: np.ndarray
    errors: np.ndarray


def read(folder, name):
    lines = (folder / "nist" / "nonlinear" / f"{name}.dat").read_text().splitlines()
    rows = [line.split()[2:] for line in lines[:60] if re.match(r"\s*b\d+ +=", line)]
    table, data = np.array(rows, float).T, np.loadtxt(lines[60:]).T
    y = np.log(data[0]) if name == "Nelson" else data[0]
    return Certified(data[1:].squeeze(), y, table[:2], table[2], table[3])
