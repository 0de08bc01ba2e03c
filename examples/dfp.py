"""The DFP method with Armijo steps on a quadratic bowl."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg import plot
from fastreg.optimize import minimize


def bowl(t):
    return t[0] ** 2 + 2 * t[1] ** 2, np.array([2 * t[0], 4 * t[1]])


options = {"line_search": "armijo", "shrink": 0.5, "sigma": 0.5, "return_all": True}
result = minimize(bowl, [1, 1], method="DFP", jac=True, options=options)
print(f"{result.x} after {result.nit} iterations")

_, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.convergence(result, ax=axes[0])
plot.convergence(result, bowl, ax=axes[1])
plt.show()
