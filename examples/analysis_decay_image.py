"""A map of decay times, from one exponential fit for each pixel of a simulated image stack."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

from fastreg import plot
from fastreg.optimize import curve_fit_many


def decay(t, amplitude, lifetime, background):
    return amplitude * np.exp(-t / lifetime) + background


t = np.linspace(0, 12, 48)
row, column = np.mgrid[-1:1:64j, -1:1:64j]
lifetimes = 1.5 + 1.5 * (np.hypot(row + 0.2, column - 0.1) < 0.45) + 0.4 * column
counts = np.random.default_rng(0).poisson(decay(t, 900, lifetimes.reshape(-1, 1), 40)).astype(float)
counts[1000] = np.nan  # a dead pixel, which fails alone

starts = np.column_stack([counts[:, 0], np.full(len(counts), 2.0), counts[:, -1]])
with warnings.catch_warnings(action="ignore"):  # the warning counts the failed rows
    fits = curve_fit_many(
        decay, t, counts, starts, sigma=np.sqrt(counts), absolute_sigma=True, bounds=(0, np.inf)
    )
fitted, errors = fits.params[:, 1], np.sqrt(fits.covariances[:, 1, 1])
covered = np.mean(np.abs(fitted - lifetimes.ravel())[fits.success] < 1.96 * errors[fits.success])
print(f"{fits.success.sum()} of {len(counts)} pixels fitted; 95% intervals cover {covered:.1%}")

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
figure.colorbar(axes[0].imshow(fitted.reshape(64, 64)), label="lifetime (ns)")
plot.fit(lambda t: decay(t, *fits.params[0]), t, counts[0], ax=axes[1])
axes[1].set(xlabel="time (ns)", ylabel="counts", title="one pixel")
plt.show()
