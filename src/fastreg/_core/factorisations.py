"""The LAPACK factorisations that can take seconds, in a form that Ctrl-C does not wait for."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from fastreg._core import jacobi
from fastreg._core.arrays import Floats
from fastreg._core.threads import blas_threads_for, check_interrupt

_BRIEF = 600**3  # rows times columns times the lesser of them
_POLL_SECONDS = 0.05


def _factor(function: Callable[..., Any], matrix: Floats, **options: Any) -> Any:
    """LAPACK cannot be stopped, so after Ctrl-C a long call ends unheeded in its own thread.

    The function must release the GIL.
    """
    if matrix.size * min(matrix.shape) <= _BRIEF:
        with blas_threads_for(min(matrix.shape)):
            return function(matrix, **options)
    executor = ThreadPoolExecutor(1, thread_name_prefix="fastreg")
    result = executor.submit(function, matrix, **options)
    executor.shutdown(wait=False)
    while wait([result], _POLL_SECONDS).not_done:
        check_interrupt()
    return result.result()


eigh = partial(_factor, np.linalg.eigh)
eigvalsh = partial(_factor, np.linalg.eigvalsh)
svd = partial(_factor, np.linalg.svd)
qr = partial(_factor, np.linalg.qr)
pivoted_qr = partial(_factor, scipy.linalg.qr, pivoting=True)
jacobi_svd = partial(_factor, jacobi.jacobi_svd)
