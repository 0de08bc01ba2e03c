import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency
from sklearn.utils.validation import validate_data

import fastreg
from fastreg._core.inputs import check_fit_inputs


@pytest.mark.parametrize(
    "dtypes",
    [
        ("f8", "f8"),
        ("f4", "f4"),
        ("f4", "i8"),
        ("f4", "?"),
        ("i2", "u1"),
        ("f2", "f2"),
        ("Int64", "f8"),
    ],
)
def test_frames_are_read_as_scikit_learn_reads_them(dtypes):
    frame = pd.DataFrame({"a": [1, 0, 3], "b": [1, 1, 0]}).astype(
        dict(zip("ab", dtypes, strict=True))
    )
    ours, theirs = fastreg.Ridge(), fastreg.Ridge()
    X, y, _ = check_fit_inputs(ours, frame, frame["b"])
    assert_array_equal(X, validate_data(theirs, frame, dtype=[np.float64, np.float32]), strict=True)
    assert_array_equal(ours.feature_names_in_, theirs.feature_names_in_, strict=True)
    assert_array_equal(y, np.array([1.0, 1, 0]), strict=True)


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "LassoCV", "Loess"])
def test_column_names_are_checked(name):
    check_dataframe_column_names_consistency(name, getattr(fastreg, name)())


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": ["x", "y"]}), "could not convert"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), "NaN"),
        (np.ma.masked_equal([[1.0], [2.0]], 2), "masked"),
    ],
)
def test_values_that_are_not_numbers(X, message):
    with pytest.raises(ValueError, match=message):
        fastreg.Ridge().fit(X, [1, 2])
