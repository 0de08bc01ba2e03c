import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fastreg._core import simd

# scikit-learn skips one of its estimator checks unless SciPy is imported with this set.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party data sets, which are not part of the project."""
    folder = os.environ.get("FASTREG_REFERENCE_DATA")
    if not folder:
        pytest.skip("set FASTREG_REFERENCE_DATA to the folder of NIST's and other reference data")
    return Path(folder).resolve()


@pytest.fixture(params=simd.available_levels())
def simd_level(request):
    """Runs the test at every instruction-set level that this CPU has."""
    original = simd.level
    simd.use_level(request.param)
    yield request.param
    simd.use_level(original)


@pytest.fixture(params=[1, 4], ids=["one thread", "several threads"])
def threads(request, monkeypatch):
    """Runs the test under each thread limit."""
    monkeypatch.setenv("OMP_NUM_THREADS", str(request.param))
    return request.param


@pytest.fixture
def shown_figures(monkeypatch, tmp_path):
    """Renders off screen what ``plt.show`` would show, in a scratch working directory."""
    import matplotlib.pyplot as plt

    def show():
        shown.append(plt.gcf())
        plt.gcf().canvas.draw()

    shown = []
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", show)
    monkeypatch.chdir(tmp_path)
    yield shown
    plt.close("all")
