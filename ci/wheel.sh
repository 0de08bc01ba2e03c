#!/usr/bin/env bash
# Builds a Linux wheel from the source distribution, repairs it, and tests it in a clean
# environment outside the checkout. Arguments go to that environment's `pip install`:
#   ci/wheel.sh --constraint ci/oldest.txt
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python -m build --outdir "$work/built" .
auditwheel repair --wheel-dir "$work/repaired" "$work"/built/*.whl
mkdir -p dist
cp "$work"/built/*.tar.gz "$work"/repaired/*.whl dist

python -m venv "$work/env"
"$work/env/bin/python" -m pip install -q 'pip>=25.1'
"$work/env/bin/python" -m pip install -q "$work"/repaired/*.whl --group test "$@"
cp -r pyproject.toml README.md docs examples tests "$work"
cd "$work"
env/bin/python -c 'import fastreg; fastreg.show_config()'
env/bin/python -m pytest -q -n auto
