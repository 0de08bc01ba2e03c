"""Two ways in which least squares fails, and their repairs: ridge, and absolute loss."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg import LinearRegression, QuantileRegressor, RidgeCV, plot

rng = np.random.default_rng(1)
x = rng.normal(size=60)
X = np.column_stack([x, x + rng.normal(0, 1e-3, 60)])
y = X @ [1, 1] + rng.normal(0, 0.5, 60)
summary = LinearRegression().fit(X, y).summary()
print(summary)
ridge = RidgeCV(np.logspace(-6, 2, 40), store_cv_results=True).fit(X, y)
print("Ridge shares the effect between the twins:", ridge.coef_)

y = 2 * x + rng.normal(0, 0.3, 60)
y[np.argsort(x)[-6:]] -= 12
squared = LinearRegression().fit(x[:, None], y)
absolute = QuantileRegressor(alpha=0).fit(x[:, None], y)
print(f"Slope by squared loss {squared.coef_[0]:.2f}, by absolute loss {absolute.coef_[0]:.2f}")

_, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
plot.cv(ridge, ax=axes[0]).set_title("ridge on collinear columns")
plot.fit(squared, x, y, level=None, ax=axes[1]).set_title("squared loss")
plot.fit(absolute, x, y, ax=axes[2]).set_title("absolute loss")
plt.show()
