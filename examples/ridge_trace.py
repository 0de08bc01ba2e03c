"""The ridge trace of a Hilbert matrix, and the alpha that leave-one-out picks for it."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg import RidgeCV, plot, ridge_path

X = 1 / (np.arange(10)[:, None] + np.arange(5) + 1)
y = np.ones(10)
alphas, coefs, _ = ridge_path(X, y, np.logspace(-10, -2, 200), fit_intercept=False)

model = RidgeCV(fit_intercept=False).fit(X, y)
print(f"Among {model.alphas}, RidgeCV picks {model.alpha_}: {model.coef_}")

plot.path(alphas, coefs)
plt.show()
