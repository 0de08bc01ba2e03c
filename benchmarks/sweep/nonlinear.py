"""Draws for local regression, the minimisers and curve fitting."""

from functools import partial

import numpy as np
import scipy.optimize
from scipy.special import expit

import fastreg
from benchmarks import bench_local, bench_minimize
from benchmarks.baselines import tiled_numpy
from benchmarks.sweep.case import Case, log_uniform, pick
from tests.reference import local as reference


def local(rng):
    kind = pick(rng, "Gaussian", "lowess", "Loess")
    n, d = log_uniform(rng, 100, 8000), 1 if kind == "lowess" else pick(rng, 1, 1, 2, 3, 5)
    spread = pick(rng, "uniform", "normal")
    X = rng.random((n, d)) if spread == "uniform" else rng.normal(0, 0.25, (n, d))
    y = np.sin(6 * X.sum(axis=1)) + rng.normal(0, 0.3, n)
    if kind == "Gaussian":
        bandwidth = pick(rng, 0.5, 1, 2) * n ** (-1 / (d + 4)) / 2
        model = fastreg.LocallyWeightedRegression(bandwidth, max_extrapolation=np.inf)
        contenders = {
            "fastreg": lambda X, y: model.fit(X, y).predict(X),
            "tiled NumPy": partial(tiled_numpy, bandwidth=bandwidth),
        }
        weights = partial(
            reference.bandwidth_weights, bandwidth=bandwidth, kernel="gaussian", terms=0
        )
        error = partial(bench_local.sampled_error, weights, 1)
    else:
        job = bench_local.lowess(10**5, 1) if kind == "lowess" else bench_local.loess(n, d, 1)
        contenders, error = job.contenders, job.error
    bound = {name: partial(run, X, y) for name, run in contenders.items()}
    return Case(f"{kind} {n} x {d}, {spread}", bound, lambda fit: error(fit, X, y), 1e-9)


def newton(rng):
    """Penalised logistic regression, with its Hessian."""
    p = log_uniform(rng, 2, 300)
    X = rng.normal(size=(log_uniform(rng, 2 * p, 10 * p + 200), p))
    X *= np.sign(X[:, :3].sum(axis=1) + rng.normal(size=len(X)))[:, None]

    def f(w):
        margins = X @ w
        return np.logaddexp(0, -margins).sum() + w @ w / 2, w - expit(-margins) @ X

    def hessian(w):
        chances = expit(X @ w)
        return (X.T * (chances - chances**2)) @ X + np.eye(p)

    def solver(module, method, **options):
        return partial(module.minimize, f, np.zeros(p), (), method, True, hessian, options=options)

    contenders = {
        "fastreg": solver(fastreg.optimize, "newton", gtol=1e-6),
        "SciPy trust-exact": solver(scipy.optimize, "trust-exact", gtol=1e-6),
        "SciPy Newton-CG": solver(scipy.optimize, "Newton-CG", xtol=1e-6),
    }
    return Case(f"newton logistic {len(X)} x {p}", contenders, lambda r: r.fun / len(X), 1e-10)


def minimiser(rng):
    if rng.random() < 0.2:
        return newton(rng)
    method, f = (
        pick(rng, "BFGS", "L-BFGS-B", "L-BFGS-B"),
        pick(rng, bench_minimize.rosenbrock, bench_minimize.chain),
    )
    n = 2 * log_uniform(rng, 1, 100 if method == "BFGS" else 15_000)
    start = np.tile([-1.2, 1], n // 2) + rng.normal(0, 0.1, n)
    bounded = method != "BFGS" and rng.random() < 0.4
    bounds = scipy.optimize.Bounds(-2, rng.choice([0.8, 5], n)) if bounded else None
    options = {"gtol": 1e-5} | ({} if method == "BFGS" else {"ftol": 0})
    contenders = {
        name: partial(module.minimize, f, start, (), method, True, bounds=bounds, options=options)
        for name, module in {"fastreg": fastreg.optimize, "SciPy": scipy.optimize}.items()
    }
    description = f"{method} {f.__name__} {n}" + ", bounded" * bounded
    return Case(description, contenders, lambda result: result.fun / f(start)[0], 1e-8)


MODELS = {
    "decay": (lambda x, a, k, c: a * np.exp(-k * x) + c, [3, 0.6, 1]),
    "logistic": (lambda x, a, k, m: a / (1 + np.exp(k * (m - x))), [4, 1.5, 4]),
    "saturation": (lambda x, a, k: a * x / (k + x), [5, 2]),
    "two peaks": (
        lambda x, a, m, s, b, u, t: a / (1 + ((x - m) / s) ** 2) + b / (1 + ((x - u) / t) ** 2),
        [3, 3, 0.8, 2, 7, 1],
    ),
}


def curve(rng):
    name, fits = pick(rng, *MODELS), pick(rng, 1, 1, 1, 500)
    (f, truth), m = MODELS[name], log_uniform(rng, 20, 200 if fits > 1 else 100_000)
    x = np.linspace(0.1, 10, m)
    Y = f(x, *truth) + rng.normal(0, 0.05, (fits, m))
    extra = pick(rng, {}, {}, {"bounds": (0, 20)}, {"sigma": rng.uniform(0.5, 2, m)})
    start = truth * rng.uniform(0.8, 1.2, len(truth))

    def each(module):
        return [module.curve_fit(f, x, y, start, **extra)[0] for y in Y]

    def together():
        return fastreg.optimize.curve_fit_many(f, x, Y, start, **extra).params

    def loss(found):
        return np.mean(((f(x, *np.transpose(found)[..., None]) - Y) / extra.get("sigma", 1)) ** 2)

    ours = together if fits > 1 else partial(each, fastreg.optimize)
    description = ", ".join([f"{fits} x {name} of {m} points", *extra])
    return Case(description, {"fastreg": ours, "SciPy": partial(each, scipy.optimize)}, loss, 1e-11)


def residual_fit(rng):
    """A sum of decays whose rates are fitted, or a bounded or robust form of it."""
    terms, x = pick(rng, 1, 1, 2, 3), np.linspace(0, 8, log_uniform(rng, 20, 30_000))
    truth = np.append(rng.uniform(1, 3, terms), 0.3 * 5.0 ** np.arange(terms))

    def model(p):
        return p[:terms] @ np.exp(-p[terms:, None] * x)

    y, start = model(truth) + rng.normal(0, 0.01, len(x)), truth * rng.uniform(0.8, 1.2, 2 * terms)
    name, extra = pick(
        rng,
        ("leastsq", {}),
        ("least_squares", {}),
        ("least_squares", {"bounds": (0, 20)}),
        ("least_squares", {"loss": "soft_l1"}),
    )

    def loss(result):
        squares = (model(result[0] if name == "leastsq" else result.x) - y) ** 2
        return np.mean(2 * (np.sqrt(1 + squares) - 1) if "loss" in extra else squares)

    contenders = {
        label: partial(getattr(module, name), lambda p: model(p) - y, start, **extra)
        for label, module in {"fastreg": fastreg.optimize, "SciPy": scipy.optimize}.items()
    }
    description = ", ".join([f"{name} {terms} decays of {len(x)} points", *extra])
    return Case(description, contenders, loss, 1e-11)


FAMILIES = {
    "local regression": local,
    "minimize": minimiser,
    "curve fitting": curve,
    "least_squares and leastsq": residual_fit,
}
