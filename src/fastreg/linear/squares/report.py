"""The result of ``summary()``, and its display as text and HTML."""

from dataclasses import dataclass
from html import escape

import numpy as np

from fastreg._core.arrays import Floats

# The usual rule of thumb for collinearity that harms the estimates.
_HIGH_INFLATION = 10


@dataclass(frozen=True, eq=False, repr=False)
class RegressionSummary:
    """Inference on a least squares fit. Print it, or show it in a notebook.

    The arrays have one entry for each of `names`, with the intercept first if there is one.

    Attributes
    ----------
    names : tuple of str
    coef, std_err, t_values, p_values : ndarray
        Estimates, their standard errors, and two-sided t tests of their being zero.
    level : float
    conf_int : ndarray of shape (len(names), 2)
        Confidence intervals at `level`.
    vif : ndarray
        Variance inflation factors: NaN for the constant, inf for a linearly dependent column.
    n_samples, df_model, df_resid : int
        Rows with weight, and the degrees of freedom of the model and the residuals.
    sigma : float
        The residual standard deviation of a row of weight one.
    r_squared, adj_r_squared, f_statistic, f_p_value : float
        Against the constant if the model can fit one, and otherwise against zero.
    condition_number : float
        Of the weighted design with its constant column, in the user's units.
    """

    names: tuple[str, ...]
    coef: Floats
    std_err: Floats
    t_values: Floats
    p_values: Floats
    level: float
    conf_int: Floats
    vif: Floats
    n_samples: int
    df_model: int
    df_resid: int
    sigma: float
    r_squared: float
    adj_r_squared: float
    f_statistic: float
    f_p_value: float
    condition_number: float

    def _table(self) -> list[list[str]]:
        tail = 50 * (1 - self.level)
        columns = [
            ("coef", self.coef, ".6g"),
            ("std err", self.std_err, ".4g"),
            ("t", self.t_values, ".4g"),
            ("P>|t|", self.p_values, ".3g"),
            (f"{tail:g}%", self.conf_int[:, 0], ".6g"),
            (f"{100 - tail:g}%", self.conf_int[:, 1], ".6g"),
            ("VIF", self.vif, ".3g"),
        ]
        rows = [["", *(title for title, _, _ in columns)]]
        for j, name in enumerate(self.names):
            cells = ("" if np.isnan(v[j]) else format(v[j], style) for _, v, style in columns)
            rows.append([name, *cells])
        return rows

    def _remarks(self) -> list[str]:
        remarks = [
            f"Rows: {self.n_samples}. Residual standard deviation: {self.sigma:.6g} on "
            f"{self.df_resid} degrees of freedom.",
            f"R-squared: {self.r_squared:.6g}, adjusted {self.adj_r_squared:.6g}. "
            f"F({self.df_model}, {self.df_resid}): {self.f_statistic:.6g}, "
            f"p = {self.f_p_value:.3g}.",
            f"Condition number: {self.condition_number:.3g}.",
        ]
        if np.isinf(self.vif).any():
            remarks.append(
                "Columns with an infinite VIF are linearly dependent. The data do not determine "
                "their coefficients, and the shortest solution is shown."
            )
        elif (self.vif > _HIGH_INFLATION).any():
            remarks.append(
                f"Columns with a VIF above {_HIGH_INFLATION} are nearly collinear, which makes "
                "their coefficients uncertain."
            )
        return remarks

    def __repr__(self) -> str:
        rows = self._table()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in rows
        ]
        return "\n".join([*lines, "", *self._remarks()])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        header, *rows = self._table()
        body = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in rows)
        return (
            f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
            + tagged("p", self._remarks())
        )
