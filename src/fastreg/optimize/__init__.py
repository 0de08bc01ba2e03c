"""Minimisation and curve fitting, with the signatures of `scipy.optimize`."""

from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

from fastreg.optimize.curve_fitting import curve_fit
from fastreg.optimize.many_curves import ManyFits, curve_fit_many
from fastreg.optimize.minimization import as_scipy_method, minimize
from fastreg.optimize.residual_fitting import least_squares, leastsq

__all__ = [
    "Bounds",
    "ManyFits",
    "OptimizeResult",
    "OptimizeWarning",
    "as_scipy_method",
    "curve_fit",
    "curve_fit_many",
    "least_squares",
    "leastsq",
    "minimize",
]
