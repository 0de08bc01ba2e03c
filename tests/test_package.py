import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastreg
from fastreg._core import estimator, simd


def run_python(code, **variables):
    environment = os.environ | variables
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_optimize_does_not_import_scikit_learn():
    code = "import sys, fastreg.optimize; print('sklearn' in sys.modules)"
    assert run_python(code).stdout == "False\n"


def test_show_config_reports_the_level_in_use(capsys):
    fastreg.show_config()
    assert f"instruction set: {simd.level} " in capsys.readouterr().out


def test_the_environment_caps_the_level():
    code = "from fastreg._core import simd; print(simd.level)"
    assert run_python(code, FASTREG_SIMD="baseline").stdout == "baseline\n"
    assert "FASTREG_SIMD must be one of" in run_python(code, FASTREG_SIMD="sse9").stderr


def test_types_are_shipped():
    package = Path(fastreg.__file__).parent
    assert (package / "py.typed").exists()
    assert (package / "linear/rows.pyi").exists()


def test_a_pickle_from_a_newer_release_is_refused():
    state = fastreg.Ridge().__getstate__() | {"_pickle_format": estimator.PICKLE_FORMAT + 1}
    with pytest.raises(ValueError, match="newer fastreg"):
        fastreg.Ridge().__setstate__(state)


def test_each_level_is_built_for_its_own_vector_width(simd_level):
    width = simd.kernel("fastreg._core.primitives").VECTOR_WIDTH
    assert width == {"baseline": 2, "avx2": 4, "avx512": 8}[simd.level]
