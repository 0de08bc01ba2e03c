"""Which measurements predict the progress of diabetes, among 200 decoys?

The data (Efron, Hastie, Johnstone and Tibshirani, 2004) ships with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from fastreg import LassoCV, LinearRegression, lasso_path, plot

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
decoys = np.random.default_rng(0).normal(size=(len(X), 200))
X = X.join(pd.DataFrame(decoys).add_prefix("decoy "))
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.35, random_state=0)

# The columns come in their own units, and age and sex must be adjusted for whatever they add.
factors = np.where(X.columns.isin(["age", "sex"]), 0.0, 1.0)
lasso = LassoCV(penalty_factor=factors, standardize=True, rule="1se").fit(X_train, y_train)
selected = list(X.columns[lasso.coef_ != 0])
print("Selected:", selected)
everything = LinearRegression().fit(X_train, y_train)
scores = lasso.score(X_test, y_test), everything.score(X_test, y_test)
print("R^2 on new patients: lasso {:.2f}, least squares on all columns {:.2f}".format(*scores))

# P-values are valid only on rows that had no part in the selection.
print(LinearRegression().fit(X_test[selected], y_test).summary())

scaled = (X_train - X_train.mean()) / X_train.std(ddof=0)
alphas, coefs, _ = lasso_path(scaled, y_train - y_train.mean(), eps=0.03, penalty_factor=factors)
_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot.path(alphas, coefs, names=X.columns, ax=axes[0]).axvline(lasso.alpha_, c="0.3", ls="--")
plot.cv(lasso, ax=axes[1])
plt.show()
