"""The solvers behind the lasso, the elastic net and LARS."""
