"""Gauss-Newton's fixed point and its covariance, straight from their formulas."""

import numpy as np


def jacobian(residuals, x):
    return np.array([residuals(x + step).imag for step in 1e-100j * np.eye(len(x))]).T * 1e100


def gauss_newton(residuals, x, steps=40):
    x = np.array(x, float)
    for _ in range(steps):
        x -= np.linalg.lstsq(jacobian(residuals, x), residuals(x))[0]
    return x


def covariance(residuals, x, absolute=False):
    J, r = jacobian(residuals, x), residuals(x)
    pseudo_inverse = np.linalg.pinv(J)
    return pseudo_inverse @ pseudo_inverse.T * (1 if absolute else r @ r / (len(r) - len(x)))
