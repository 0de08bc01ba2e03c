"""Locally weighted regression that underfits, fits well and overfits.

Usage: python local_bandwidth.py [FILE], where FILE has the columns 1, x and y.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from fastreg import LocallyWeightedRegression, plot

if len(sys.argv) > 1:
    table = np.loadtxt(sys.argv[1])
else:
    rng = np.random.default_rng(0)
    x = rng.random(200)
    y = 3 + 1.7 * x + 0.1 * np.sin(30 * x) + rng.normal(0, 0.03, 200)
    table = np.column_stack([np.ones(200), x, y])
X, y = table[:, :-1], table[:, -1]

squares = {}
_, axes = plt.subplots(1, 3, figsize=(12, 3.5), sharey=True, layout="constrained")
for bandwidth, ax in zip([1, 0.01, 0.003], axes, strict=True):
    model = LocallyWeightedRegression(bandwidth).fit(X, y)
    squares[bandwidth] = np.sum((y - model.predict(X)) ** 2)
    print(f"bandwidth {bandwidth}: residual sum of squares {squares[bandwidth]:.10f}")
    plot.fit(model, X, y, level=None, ax=ax).set_title(f"bandwidth {bandwidth}")
plt.show()
