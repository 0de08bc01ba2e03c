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
    # GCC's default. With Clang's own, the sums of a tile spill from their registers.
    "-ffp-contract=fast",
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


def marked(source, mark):
    return f"# build: {mark}" in Path(source).read_text(encoding="utf-8").splitlines()


def extensions_for(level):
    """Each level needs its own generated C, since that holds the module's name."""
    extensions = [Extension(CYTHON_RUNTIME, [])] if level == "baseline" else []
    for source in sorted(Path("src").rglob("*.pyx")):
        name = ".".join(source.with_suffix("").parts[1:])
        if marked(source, "simd"):
            extensions.append(Extension(f"{name}_{level}", [source.as_posix()]))
        elif level == "baseline":
            extensions.append(Extension(name, [source.as_posix()]))
    exact = {e.name for e in extensions if e.sources and marked(e.sources[0], "exact")}
    extensions = cythonize(
        extensions,
        build_dir=f"build/cython/{level}",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=CYTHON_RUNTIME,
        nthreads=JOBS,
    )
    # Set only now: cythonize caches options by source file, and would mix those of the levels.
    lanes, level_flags = LEVELS[level]
    for extension in extensions:
        extension.define_macros = [("FASTREG_LANES", str(lanes))]
        extension.extra_compile_args = FLAGS + level_flags + EXACT_FLAGS * (extension.name in exact)
    return extensions


if __name__ == "__main__":
    setup(
        ext_modules=[extension for level in LEVELS for extension in extensions_for(level)],
        options={"build_ext": {"parallel": JOBS}},
    )
