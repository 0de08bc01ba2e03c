"""Models and data shared by the fitting tests."""

import numpy as np

X = np.linspace(-5, 5, 50)
TRUTH = np.array([3, 0.5, 1.2, 0.4])
START = (2, 0.1, 2, 0.1)
NOISE = 0.05 * np.random.default_rng(0).normal(size=50)


def line(x, a, b):
    return a * x + b


def decay(t, a, k):
    return a * np.exp(-k * t)


def peak(x, height, centre, width, offset):
    return height * np.exp(-((x - centre) ** 2) / (2 * width**2)) + offset


Y = peak(X, *TRUTH) + NOISE
