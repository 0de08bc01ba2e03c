"""Newton's method: on Rosenbrock's valley beside gradient descent, and on the extrema of sin x."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import rosen, rosen_der, rosen_hess

from fastreg import plot
from fastreg.optimize import minimize


def descend(method, hess=None, **options):
    options["return_all"] = True
    return minimize(rosen, [-1.2, 1], method=method, jac=rosen_der, hess=hess, options=options)


basic = descend("newton", rosen_hess, line_search="none")
damped = descend("newton", rosen_hess, line_search="armijo")
gradient = descend("gradient-descent", maxiter=60)
print("Basic Newton's iterates:", *basic.allvecs, sep="\n")
print(f"With Armijo steps: {damped.x} after {damped.nit} iterations")
print(f"Gradient descent: {gradient.x}. {gradient.message}")

found = [
    minimize(lambda x, sign: sign * np.sin(x[0]), [start], args=(sign,), method="newton").x[0]
    for start in range(1, 13)
    for sign in (1, -1)
]
extrema = np.unique(np.round([x for x in found if 0 <= x < 4 * np.pi], 6))
print("Extrema of sin x, in units of pi:", (extrema / np.pi).round(5))

_, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
plot.convergence(basic, rosen, label="basic Newton", ax=axes[0])
plot.convergence(damped, rosen, label="Newton with Armijo steps", ax=axes[1])
axes[1].plot(*np.transpose(gradient.allvecs), ".-", label="gradient descent")
axes[1].legend()
x = np.linspace(0, 4 * np.pi, 300)
axes[2].plot(x, np.sin(x), "-", extrema, np.sin(extrema), "o")
axes[2].set(xlabel="x", ylabel="sin x")
plt.show()
