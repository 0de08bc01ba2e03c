"""Models pickled by each released format must keep opening, and keep their answers.

After raising PICKLE_FORMAT, run ``python -m tests.stored.test_stored_models`` to store the new
format beside the old ones.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastreg
from fastreg._core.estimator import PICKLE_FORMAT
from tests.helpers import grid

X = grid(16, 17)
y = np.sin(X[:, 0] / 4) + np.arange(16) % 3 / 10


def answers(model):
    results = [model.predict(X + 0.5)]
    if hasattr(model, "predict_interval"):
        results += model.predict_interval(X)
    if hasattr(model, "partial_fit"):
        results.append(pickle.loads(pickle.dumps(model)).partial_fit(X, -y / 2).predict(X))
    return results


def path_of(version):
    return Path(__file__).with_name(f"format_{version}.pickle")


@pytest.mark.parametrize("version", range(1, PICKLE_FORMAT + 1))
def test_stored_models_give_their_answers(version):
    for stored, expected in pickle.loads(path_of(version).read_bytes()):
        assert_allclose(answers(pickle.loads(stored)), expected, atol=1e-9)


if __name__ == "__main__":
    kinds = [kind for name in fastreg.__all__ if isinstance(kind := getattr(fastreg, name), type)]
    models = [kind().fit(X, y) for kind in kinds]
    models += [fastreg.Loess(family="symmetric").fit(X, y), fastreg.Ridge().partial_fit(X, y)]
    entries = [(pickle.dumps(model), answers(model)) for model in models]
    path_of(PICKLE_FORMAT).write_bytes(pickle.dumps(entries))
