"""Inputs and probes shared by the test modules."""

import signal
import threading

import numpy as np
import pytest
from scipy import sparse


def grid(n, *moduli):
    """The n-row matrix whose column j is (i^2 (j + 1) + 3i + j) mod moduli[j]."""
    i, j = np.arange(n)[:, None], np.arange(len(moduli))
    return ((i * i * (j + 1) + 3 * i + j) % np.array(moduli)).astype(float)


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


DENSE_LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "read-only": _read_only,
    "column slice": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "strided F": lambda X: np.asfortranarray(np.repeat(X, 3, axis=0))[::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
}
LAYOUTS = {**DENSE_LAYOUTS, "csr": sparse.csr_array, "csc": sparse.csc_matrix}


def assert_interruptible(endless_job):
    """Press Ctrl-C during a job that would otherwise outlast the test run."""
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            endless_job()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
