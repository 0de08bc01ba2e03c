#!/usr/bin/env bash
# Runs the tests on a build with Cython's bounds checks and GCC's address and undefined-behaviour
# sanitizers. It works on a copy, with the tools that `make test` installed. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
python="$PWD/.venv/bin/python"
work=${FASTREG_SANITIZE_DIR:-$(mktemp -d)}
git ls-files -z --cached --others --exclude-standard | xargs -0 cp --preserve=timestamps --parents -t "$work"
cd "$work"

sanitizers="-fsanitize=address,undefined -fno-sanitize-recover=all"
FASTREG_BOUNDS_CHECKS=1 CC=gcc CFLAGS="$sanitizers" LDFLAGS="$sanitizers" \
    "$python" setup.py -q build_ext --inplace

# Python's own allocator would hide overruns, and Python frees little at exit. The C++ library
# must be loaded first for the sanitizer to intercept Matplotlib's exceptions. The sanitizer's own
# memory defeats the tests that cap or watch it, as Dask and joblib do for their workers.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc PYTHONPATH=src \
    "$python" -m pytest -q -n auto -k "not (test_resources or TestOnWorkerProcesses or joblib)" "$@"
