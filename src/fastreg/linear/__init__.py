"""Least squares, ridge, the lasso family and quantile regression."""
