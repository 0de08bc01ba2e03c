"""Minimisation and curve fitting, with the signatures of `scipy.optimize`."""

from fastreg.optimize.minimization import as_scipy_method, minimize

__all__ = ["as_scipy_method", "minimize"]
