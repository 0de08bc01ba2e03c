"""Build every ``.pyx`` under ``src``.

A kernel asks for special treatment with a comment line of its own:

``# build: simd``
    Compile it once per instruction-set level, as ``<name>_<level>``.
    ``fastreg._core.simd.kernel`` picks one at run time.
``# build: exact``
    Forbid fused multiply-adds, which ruin compensated arithmetic.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
JOBS = os.cpu_count() or 1
CHECKED = bool(os.environ.get("FASTREG_BOUNDS_CHECKS"))

GNU_FLAGS = [
    "-O3",
    "-g0",
    # Without these, no loop that holds a comparison or a square root is vectorised.
    "-fno-trapping-math",
    "-fno-math-errno",
    # These make GCC vectorise a loop over 8 or more accumulators before it unrolls anything,
    # which keeps them in registers without shuffles. Clang ignores them.
    "--param=max-completely-peel-times=7",
    "--param=unroll-jam-max-unroll=1",
]
FLAGS = ["/O2"] if MSVC else GNU_FLAGS
EXACT_FLAGS = ["/fp:precise"] if MSVC else ["-ffp-contract=off"]
# level: (doubles in a vector register, flags)
LEVELS = {"baseline": (2, [])}
if X86:
    LEVELS["avx2"] = (4, ["/arch:AVX2"] if MSVC else ["-march=x86-64-v3"])
    LEVELS["avx512"] = (
        8,
        ["/arch:AVX512"] if MSVC else ["-march=x86-64-v4", "-mprefer-vector-width=512"],
    )

# Cython's memoryview support, compiled once instead of into every kernel.
CYTHON_RUNTIME = "fastreg._core._cython_runtime"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "wraparound": False,
    "initializedcheck": CHECKED,
    "cdivision": True,
    "auto_pickle": False,
}


def extensions_by_level():
    """Group the extensions by level, since each level needs its own generated C."""
    groups = {level: [] for level in LEVELS}
    groups["baseline"].append(Extension(CYTHON_RUNTIME, [], extra_compile_args=FLAGS))
    for source in sorted(Path("src").rglob("*.pyx")):
        name = ".".join(source.with_suffix("").parts[1:])
        lines = source.read_text(encoding="utf-8").splitlines()
        flags = FLAGS + (EXACT_FLAGS if "# build: exact" in lines else [])
        per_level = "# build: simd" in lines
        for level in LEVELS if per_level else ["baseline"]:
            lanes, level_flags = LEVELS[level]
            groups[level].append(
                Extension(
                    f"{name}_{level}" if per_level else name,
                    [source.as_posix()],
                    define_macros=[("FASTREG_LANES", str(lanes))],
                    extra_compile_args=flags + level_flags,
                )
            )
    return groups


def translate(level, extensions):
    return cythonize(
        extensions,
        build_dir=f"build/cython/{level}",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=CYTHON_RUNTIME,
        nthreads=JOBS,
    )


if __name__ == "__main__":
    setup(
        ext_modules=[
            extension
            for level, extensions in extensions_by_level().items()
            for extension in translate(level, extensions)
        ],
        options={"build_ext": {"parallel": JOBS}},
    )
