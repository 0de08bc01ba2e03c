"""Ridge regression in closed form, by BFGS and by L-BFGS. Writes the weights to weights.txt.

Usage: python ridge_three_ways.py [FILE], where FILE is tab-separated with the response last.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from fastreg import Ridge, plot
from fastreg.optimize import minimize

if len(sys.argv) > 1:
    table = np.loadtxt(sys.argv[1])
else:
    rng = np.random.default_rng(0)
    features = np.column_stack([np.arange(200) / 20, rng.normal(14, 3, 200)])
    table = np.column_stack([features, 12 + features @ [2, 5] + rng.normal(0, 12, 200)])
# A column of ones stands in for the intercept, which is then penalised too.
X, y, alpha = np.column_stack([np.ones(len(table)), table[:, :-1]]), table[:, -1], 0.5

weights = {
    solver: Ridge(alpha, fit_intercept=False, solver=solver).fit(X, y).coef_
    for solver in ("cholesky", "bfgs", "lbfgs")
}
np.savetxt("weights.txt", list(weights.values()), delimiter="\t")


def objective(w):
    residual = X @ w - y
    return residual @ residual + alpha * w @ w, 2 * (residual @ X + alpha * w)


# The same by hand, to watch the search.
options = {"line_search": "armijo", "shrink": 0.55, "sigma": 0.4, "maxcor": 10, "return_all": True}
_, ax = plt.subplots(layout="constrained")
for method in ("BFGS", "L-BFGS"):
    result = minimize(objective, np.zeros(X.shape[1]), method=method, jac=True, options=options)
    weights[f"{method} with Armijo steps"] = result.x
    plot.convergence(result, label=method, ax=ax)

losses = [np.mean((X @ w - y) ** 2) / 2 for w in result.allvecs]
print(f"RSS / 2n falls from {losses[0]:.8f} to {losses[-1]:.8f}")
for name, w in weights.items():
    print(f"{name:>24}: {w}")
plt.show()
