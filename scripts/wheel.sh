#!/usr/bin/env bash
# Builds dist/tgpipe-*.whl with the libraries that it needs inside, but for NVIDIA's. It runs on any Linux
# whose C library is as new as this one's, as one rank.
#
#     scripts/wheel.sh [-C SETTING...]      such as -C cmake.define.TGPIPE_CUDA=OFF
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
jobscripts/dependencies.sh python
python3 -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$scratch" -C cmake.define.TGPIPE_OWN_MPI=ON "$@" .
auditwheel repair --wheel-dir dist --exclude=lib{cuda,cudart,cublas,cublasLt,nccl}'.so.*' "$scratch"/*.whl
