"""Fitting a parabola with `leastsq`, and a peak and a square wave with `curve_fit`."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

from fastreg import plot
from fastreg.optimize import curve_fit, leastsq


def peak(x, height, centre, width, offset):
    return height * np.exp(-0.5 * ((x - centre) / width) ** 2) + offset


def square_wave(x, low, high, period, phase):
    return np.where((x - phase) % period < period / 2, high, low)


rng = np.random.default_rng(0)
_, axes = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")

x, y = np.arange(1, 7), np.array([9.1, 18.3, 32, 47, 69.5, 94.8])
parabola, _ = leastsq(lambda p: np.polyval(p, x) - y, [10, 10, 10])
print("Parabola:", parabola)
plot.fit(lambda x: np.polyval(parabola, x), x, y, ax=axes[0])

x = np.linspace(0.01, 9.99, 150)
y = peak(x, 3, 4, 0.8, 1) + rng.normal(0, 0.15, len(x))
shape, covariance = curve_fit(peak, x, y, p0=[1, 5, 1, 0])
print("Peak:", shape, "+-", np.sqrt(covariance.diagonal()))
plot.fit(lambda x: peak(x, *shape), x, y, ax=axes[1])

# A square wave has no slope in its period or phase, so only its levels can be fitted. The fit
# warns of the other two, and gives them infinite errors.
y = square_wave(x, -1, 2, 4, 0.5) + rng.normal(0, 0.15, len(x))
with warnings.catch_warnings(record=True, action="always") as caught:
    wave, covariance = curve_fit(square_wave, x, y, p0=[0, 1, 4, 0.5])
wave_errors = np.sqrt(covariance.diagonal())
print("Square wave:", wave, "+-", wave_errors, f"({caught[0].message})")
plot.fit(lambda x: square_wave(x, *wave), x, y, ax=axes[2])
plt.show()
