"""Minimisers and nonlinear least squares."""
