"""A lasso line, with alpha given and then chosen by two kinds of cross-validation.

Usage: python lasso_line.py [FILE], where FILE has the columns 1, x and y.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from fastreg import Lasso, LassoCV, LassoLarsCV, plot

if len(sys.argv) > 1:
    table = np.loadtxt(sys.argv[1])[:30]
else:
    rng = np.random.default_rng(0)
    x = rng.random(30)
    table = np.column_stack([np.ones(30), x, 3 + 1.7 * x + rng.normal(0, 0.08, 30)])
X, y = table[:, :-1], table[:, -1]

model = Lasso(alpha=0.01).fit(X, y)
print(f"Lasso(0.01): slope {model.coef_[1]:.8f}")
by_grid, by_knots = LassoCV().fit(X, y), LassoLarsCV().fit(X, y)
for chosen in (by_grid, by_knots):
    print(f"{type(chosen).__name__}: alpha {chosen.alpha_:.2g}, slope {chosen.coef_[1]:.8f}")

_, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.fit(model, X, y, ax=axes[0])
plot.cv(by_grid, ax=axes[1])
plt.show()
