"""SciPy's own installed tests of `curve_fit` and `leastsq`, with fastreg swapped in."""

import itertools

import pytest
import scipy.optimize
from scipy.optimize.tests import test_minpack

from fastreg import optimize

DIFFERENCES = {
    "test_pcov": "an unused parameter does not make the others' variances infinite",
    "test_gh4555": "two identical terms are reported as undetermined, not given rounding noise",
    "test_gh4555b": "it wants MINPACK's covariance to 2e-7, closer than either solver's tolerance",
}


def cases():
    for suite in (test_minpack.TestLeastSq, test_minpack.TestCurveFit):
        for name, test in vars(suite).items():
            if not name.startswith("test"):
                continue
            marks = getattr(test, "pytestmark", [])
            grids = [mark.args for mark in marks if mark.name == "parametrize"]
            kept = [
                getattr(pytest.mark, m.name)(*m.args) for m in marks if m.name == "filterwarnings"
            ]
            if name in DIFFERENCES:
                failures = (AssertionError, optimize.OptimizeWarning)
                kept.append(pytest.mark.xfail(reason=DIFFERENCES[name], raises=failures))
            for values in itertools.product(*(options for _, options in grids)):
                arguments = dict(zip((key for key, _ in grids), values, strict=True))
                label = "-".join([suite.__name__, name, *map(str, values)])
                yield pytest.param(suite, name, arguments, id=label, marks=kept)


@pytest.mark.parametrize(("suite", "name", "arguments"), list(cases()))
def test_passes_with_fastreg(suite, name, arguments, monkeypatch):
    for module, function in itertools.product(
        (test_minpack, scipy.optimize), ("curve_fit", "leastsq")
    ):
        monkeypatch.setattr(module, function, getattr(optimize, function))
    instance = suite()
    instance.setup_method()
    getattr(instance, name)(**arguments)
