#!/usr/bin/env bash
# Style checks on all code, and type checks on the source. `make lint` installs the tools.
set -euo pipefail
cd "$(dirname "$0")/.."
ruff check .
ruff format --check .
find src tests -name '*.pyx' -o -name '*.pxd' | xargs cython-lint
mypy
