import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastreg.optimize import curve_fit, leastsq
from tests.optimize import nist


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", nist.MODELS)
def test_certified_values(name, start, reference_data, simd_level):
    f, data = nist.MODELS[name], nist.read(reference_data, name)
    with np.errstate(all="ignore"):
        parameters, covariance = curve_fit(f, data.x, data.y, data.starts[start])
        by_residuals, _ = leastsq(lambda p: f(data.x, *p) - data.y, data.starts[start])
    assert_allclose(parameters, data.parameters, rtol=1e-6)
    assert_allclose(by_residuals, data.parameters, rtol=1e-6)
    if name != "Lanczos1":  # its residuals are rounding
        assert_allclose(np.sqrt(covariance.diagonal()), data.errors, rtol=1e-4)
