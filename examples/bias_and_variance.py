"""As a ridge penalty weakens, bias falls and variance rises. Each fit takes 100 data sets."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg import PolynomialRegression

x = 0.041 * np.arange(25)
truth = np.sin(2 * np.pi * x)
Y = truth[:, None] + np.random.default_rng(0).normal(0, 0.3, (25, 100))

biases, variances = [], []
_, axes = plt.subplots(1, 4, figsize=(13, 3.2), sharey=True, layout="constrained")
for exponent, ax in zip([1, 0, -5, -10], axes, strict=True):
    fits = PolynomialRegression(7, alpha=np.exp(exponent)).fit(x, Y).predict(x)
    biases.append(np.mean((fits.mean(axis=1) - truth) ** 2))
    variances.append(fits.var(axis=1).mean())
    print(f"ln alpha = {exponent}: squared bias {biases[-1]:.4f}, variance {variances[-1]:.4f}")
    ax.plot(x, fits[:, :20], color="0.75", linewidth=0.7)
    ax.plot(x, fits.mean(axis=1), label="mean fit")
    ax.plot(x, truth, "--", label="truth")
    ax.set(title=f"ln alpha = {exponent}", xlabel="x")
axes[0].legend()
plt.show()
