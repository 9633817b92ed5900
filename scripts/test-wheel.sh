#!/usr/bin/env bash
# Installs the wheel in a new venv of one Python, and runs pytest there.
#
#   test-wheel.sh oldest|newest PYTEST_ARGUMENT...
set -euo pipefail
cd "$(dirname "$0")/.."

build=${MILLRACE_BUILD:-$PWD/build}
venv=$build/venvs/${1:?usage: test-wheel.sh oldest|newest PYTEST_ARGUMENT...}
python=$(scripts/python-env.sh "$1")
unset PYTHONPATH

"$python" -m venv --clear --without-pip --system-site-packages "$venv"
"$venv/bin/python" -m pip install --quiet --no-index "$build"/millrace_mapreduce-*.whl
MILLRACE_WHEEL=1 exec "$venv/bin/python" -m pytest "${@:2}"
