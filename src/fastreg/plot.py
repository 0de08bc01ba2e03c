"""Plots of fits, paths, cross-validation and convergence. Needs the ``plot`` extra.

Each function draws on `ax`, or on a new figure, and returns the Axes. Names are drawn as they
are written, never as mathematics.
"""

from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastreg._core.arrays import Floats

__all__ = ["convergence", "cv", "fit", "path"]

_CURVE_POINTS = 400
_SURFACE_POINTS = 40
_MOST_DOTS = 20_000
_MOST_NAMED = 10


def fit(
    model: Any,
    X: Any,
    y: Any,
    *,
    level: float | None = 0.95,
    kind: str = "confidence",
    ax: Axes | None = None,
) -> Axes:
    """Draw the data with a fitted curve and its band, or with a surface for two predictors.

    Parameters
    ----------
    model : fitted estimator or callable
        A callable takes an array shaped as X, such as ``lambda x: f(x, *parameters)``.
    X : array-like of shape (n_samples,) or (n_samples, n_features)
        One or two of its columns may vary. Of more than 20,000 rows, every k-th is drawn.
    y : array-like of shape (n_samples,)
    level : float or None, default=0.95
        The level of the band, for a model with ``predict_interval``. None draws none.
    kind : {"confidence", "prediction"}, default="confidence"
    ax : Axes, optional
        For a surface, it must have ``projection="3d"``.
    """
    check_consistent_length(X, y)
    rows = check_array(X, ensure_2d=False, dtype=np.float64, input_name="X").reshape(len(X), -1)
    varying = np.flatnonzero(np.ptp(rows, axis=0))
    if len(varying) not in (1, 2):
        raise ValueError(f"plot.fit needs one or two predictors that vary; X has {len(varying)}.")
    count = _CURVE_POINTS if len(varying) == 1 else _SURFACE_POINTS
    mesh = np.meshgrid(*(np.linspace(x.min(), x.max(), count) for x in rows.T[varying]))
    queries = np.tile(rows[0], (mesh[0].size, 1))
    queries[:, varying] = np.column_stack([axis.ravel() for axis in mesh])
    inputs = _model_input(model, X, queries)
    fitted = np.reshape(getattr(model, "predict", model)(inputs), mesh[0].shape)

    shown = slice(None, None, -(-len(rows) // _MOST_DOTS))
    dots = *rows[shown].T[varying], column_or_1d(y)[shown]
    area = np.clip(3000 / len(rows), 3, 30)
    style: dict[str, Any] = {"s": area, "color": "0.45", "linewidths": 0}
    names = _predictor_names(X, rows.shape[1])
    labels = [*(names[j] for j in varying), _name_of(y, "y")]
    if len(varying) == 2:
        space: Any = ax or plt.figure(layout="constrained").add_subplot(projection="3d")
        if space.name != "3d":
            raise ValueError("Two predictors need an ax made with projection='3d'.")
        space.scatter(*dots, **style)
        space.plot_surface(*mesh, fitted, cmap="viridis", alpha=0.7)
        space.set_box_aspect(None, zoom=0.88)  # leaves room for the labels
        return _label(space, *labels)

    ax = _axes(ax)
    ax.scatter(*dots, **style)
    (line,) = ax.plot(mesh[0], fitted, label="fit")
    if level is not None and hasattr(model, "predict_interval"):
        lower, upper = map(np.ravel, model.predict_interval(inputs, level, kind))
        label = f"{100 * level:g}% {kind} band"
        ax.fill_between(mesh[0], lower, upper, color=line.get_color(), alpha=0.25, label=label)
        ax.legend()
    return _label(ax, *labels)


def path(
    alphas: Any, coefs: Any, *, names: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each coefficient against the penalty.

    Parameters
    ----------
    alphas : array-like of shape (n_alphas,)
    coefs : array-like of shape (n_features, n_alphas)
        As from `lasso_path`, `enet_path`, `lars_path` or `ridge_path`.
    names : sequence, optional
        The features' names. The ten that grow largest go in the legend.
    ax : Axes, optional
    """
    alphas, coefs = np.asarray(alphas, np.float64), np.asarray(coefs, np.float64)
    if coefs.ndim != 2 or coefs.shape[1:] != alphas.shape:
        raise ValueError(f"coefs must have shape (n_features, {alphas.size}), not {coefs.shape}.")
    labels = [f"x{j}" for j in range(len(coefs))] if names is None else list(map(str, names))
    if len(labels) != len(coefs):
        raise ValueError(f"There are {len(labels)} names for {len(coefs)} features.")
    sizes = np.abs(coefs).max(axis=1)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    named, others = ranked[:_MOST_NAMED], ranked[_MOST_NAMED:]
    ax = _axes(ax)
    ax.plot(alphas, coefs[others].T, color="0.75", linewidth=0.7)
    lines = ax.plot(alphas, coefs[named].T)
    if lines:
        # A legend hides names that begin with an underscore, so they are filled in afterwards.
        legend = ax.legend(lines, ["name"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1))
        for text, j in zip(legend.get_texts(), named, strict=True):
            text.set(text=labels[j], parse_math=False)
    _scale_x(ax, alphas)
    return _label(ax, "alpha", "coefficient")


def cv(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the error curve from which a model chose its penalty or bandwidth.

    Parameters
    ----------
    model : fitted estimator
        A `LassoCV`, `ElasticNetCV` or `LassoLarsCV`, whose band is one standard error over the
        folds; a `RidgeCV` with ``store_cv_results=True``; or a `LocallyWeightedRegression` that
        chose its bandwidth.
    ax : Axes, optional
    """
    check_is_fitted(model)
    name, values, errors, chosen = _error_curve(model)
    order = np.argsort(values)
    if chosen > 0:
        order = order[values[order] > 0]  # zero has no place on a log scale
    values, errors = values[order], errors[order]
    means, n_folds = errors.mean(axis=1), errors.shape[1]
    ax = _axes(ax)
    (line,) = ax.plot(values, means, marker="." if len(values) < 50 else None, label="mean")
    if n_folds > 1:
        margin = errors.std(axis=1, ddof=1) / np.sqrt(n_folds)
        band = means - margin, means + margin
        ax.fill_between(values, *band, color=line.get_color(), alpha=0.25, label="standard error")
    ax.axvline(chosen, color="0.3", linestyle="--", label=f"chosen: {chosen:.3g}")
    _scale_x(ax, values)
    ax.legend()
    return _label(ax, name, "held-out mean squared error")


def convergence(
    result: Any,
    fun: Callable[[Floats], Any] | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a minimiser's value at each iteration or, given `fun`, its path over contours.

    Parameters
    ----------
    result : OptimizeResult
        From `fastreg.optimize.minimize` with ``options={"return_all": True}``.
    fun : callable, optional
        The objective, of two variables. It may return the gradient too.
    label : str, optional
        The run's name in the legend.
    ax : Axes, optional
    """
    if "allfuns" not in result:
        raise ValueError("The result has no iterates. Minimise with options={'return_all': True}.")
    if fun is not None and len(result.x) != 2:
        raise ValueError(f"Contours need two variables, but the result has {len(result.x)}.")
    ax = _axes(ax)
    if fun is None:
        values = result.allfuns
        ax.plot(values, marker=".", label=label)
        if values.min() >= 0 and values.max() > 100 * values.min():
            ax.set_yscale("log", nonpositive="mask")
        ax.locator_params("x", integer=True)
        _label(ax, "iteration", "value")
    else:
        points = np.array(result.allvecs)
        _draw_contours(ax, fun, points)
        (line,) = ax.plot(*points.T, marker=".", label=label)
        ax.plot(*points[-1], marker="*", markersize=12, color=line.get_color())
        _label(ax, "x[0]", "x[1]")
    if label is not None:
        for text in ax.legend().get_texts():
            text.set_parse_math(False)
    return ax


def _draw_contours(ax: Axes, fun: Callable[[Floats], Any], points: Floats) -> None:
    spans = np.ptp(points, axis=0)
    margin = np.where(spans > 0, 0.2 * spans, 1.0)
    first, second = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, 120).T
    with np.errstate(all="ignore"):
        results = [fun(np.array([a, b])) for b in second for a in first]
    values = np.array([value[0] if isinstance(value, tuple) else value for value in results], float)
    # Quantiles spread the lines over the picture, however steep the function is.
    levels = np.unique(np.quantile(values[np.isfinite(values)], np.linspace(0.05, 1, 14) ** 2))
    ax.contour(first, second, values.reshape(120, 120), levels, colors="0.7", linewidths=0.7)


def _error_curve(model: Any) -> tuple[str, Floats, Floats, float]:
    """The setting's name, its values, the errors with a column per fold, and the chosen value."""
    if hasattr(model, "mse_path_"):
        alphas = model.cv_alphas_ if hasattr(model, "cv_alphas_") else model.alphas_
        ratios = np.atleast_1d(getattr(model, "l1_ratio", 1.0)).tolist()
        best = ratios.index(getattr(model, "l1_ratio_", 1.0))
        alphas = alphas[best] if alphas.ndim == 2 else alphas
        errors = model.mse_path_.reshape(len(ratios), len(alphas), -1)[best]
        return "alpha", alphas, errors, model.alpha_
    if hasattr(model, "cv_results_") and model.scoring is None and np.ndim(model.alpha_) == 0:
        alphas = np.atleast_1d(model.alphas).astype(np.float64)
        errors = model.cv_results_.reshape(-1, len(alphas)).mean(axis=0)
        return "alpha", alphas, errors[:, None], model.alpha_
    if len(getattr(model, "loo_errors_", ())):
        # All features' bandwidths move together, so the first stands for them.
        name = "bandwidth" if model.n_features_in_ == 1 else "bandwidth of the first feature"
        return name, model.loo_bandwidths_[:, 0], model.loo_errors_[:, None], model.bandwidth_[0]
    raise ValueError(
        f"This {type(model).__name__} kept no error curve. A RidgeCV needs store_cv_results=True, "
        "one alpha for all targets and the default scoring; a LocallyWeightedRegression needs "
        "bandwidth='loo'."
    )


def _model_input(model: Any, X: Any, queries: Floats) -> Any:
    """The queries in the form in which the model takes X."""
    if hasattr(X, "columns") and (hasattr(model, "feature_names_in_") or callable(model)):
        return type(X)(dict(zip(X.columns, queries.T, strict=True)))
    return queries[:, 0] if np.ndim(X) == 1 and callable(model) else queries


def _predictor_names(X: Any, count: int) -> list[str]:
    if hasattr(X, "columns"):
        return list(map(str, X.columns))
    return [_name_of(X, "x")] if count == 1 else [f"x{j}" for j in range(count)]


def _name_of(series: Any, default: str) -> str:
    return str(getattr(series, "name", None) or default)


def _axes(ax: Axes | None) -> Axes:
    return ax or plt.subplots(layout="constrained")[1]


def _scale_x(ax: Axes, values: Floats) -> None:
    if 0 < 10 * values.min() <= values.max():
        ax.set_xscale("log")
        ax.tick_params("x", which="minor", labelbottom=False)


def _label(ax: Any, *labels: str) -> Axes:
    for axis, label in zip("xyz", labels, strict=False):
        getattr(ax, f"set_{axis}label")(label, parse_math=False)
    return ax
