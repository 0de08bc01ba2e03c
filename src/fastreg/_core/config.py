"""A description of the running library, for bug reports and benchmarks."""

import platform
from importlib.metadata import version

import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
from threadpoolctl import threadpool_info

from fastreg import __version__
from fastreg._core import simd
from fastreg._core.threads import thread_count


def describe() -> dict[str, str]:
    libraries = [
        f"{pool['internal_api']} {pool['version']} "
        f"({pool.get('architecture', 'default')} kernel, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return {
        "fastreg": __version__,
        "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "instruction set": f"{simd.level} (available: {', '.join(simd.available_levels())})",
        "threads": str(thread_count()),
        "BLAS": "; ".join(libraries) or "not identified",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }


def show_config() -> None:
    """Print the versions, instruction set, thread limit and BLAS in use."""
    for name, value in describe().items():
        print(f"{name + ':':<17}{value}")
