"""A polynomial of degree 9 through a noisy sine."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg import PolynomialRegression, plot

x = np.linspace(-2 * np.pi, 2 * np.pi, 100)
y = np.sin(x) + np.random.default_rng(0).normal(0, 0.2, 100)
model = PolynomialRegression(9).fit(x, y)
print("Coefficients of x to x^9:", model.coef_)

plot.fit(model, x, y)
plt.show()
