"""Least squares: a line through house prices, and a plane through a noisy grid."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from fastreg import LinearRegression, plot

houses = pd.DataFrame({"area": [150, 200, 250, 300, 350, 400, 600]})
prices = pd.Series([6450, 7450, 8450, 9450, 11450, 15450, 18450], name="price")
line = LinearRegression().fit(houses, prices)
price = line.predict(pd.DataFrame({"area": [238.5]}))[0]
print(f"The price at an area of 238.5 is {price:.8f}")

x, y = np.meshgrid(np.linspace(0, 10, 10), np.linspace(0, 100, 10))
X = np.column_stack([x.ravel(), y.ravel()])
z = X @ [1, 3.5] + np.random.default_rng(0).normal(0, 5, 100)
plane = LinearRegression().fit(X, z)
print("The plane's slopes are", plane.coef_)

figure = plt.figure(figsize=(10, 4), layout="constrained")
plot.fit(line, houses, prices, ax=figure.add_subplot(121))
plot.fit(plane, X, z, ax=figure.add_subplot(122, projection="3d"))
plt.show()
