#!/usr/bin/env bash
# Builds the Python package, installs it in build/python, and tests it there.
#
#     tests/python/run.sh [PYTEST_FLAG...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

venv=$PWD/build/python/venv
pip=("$venv/bin/pip" install --quiet --disable-pip-version-check)
jobscripts/dependencies.sh python
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"${pip[@]}" --only-binary :all: --no-compile pytest pandas polars duckdb h5py mpi4py
# Without optimisation and CUDA, it builds in a third of the time.
"${pip[@]}" . -C build-dir=build/python/native -C cmake.build-type=Debug -C cmake.define.TGPIPE_CUDA=OFF
cd tests/python
timeout 900 "$venv/bin/python" -B -m pytest -q -rs -p no:cacheprovider "$@"
