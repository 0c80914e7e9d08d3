#!/usr/bin/env bash
# Installs what is missing, builds build/tgpipe, generates a stream and trains TGN on it with two ranks.
# The stream and the run go to quickstart/, and replace those of an earlier quick start.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

jobscripts/dependencies.sh build
[[ -e build/cmake_install.cmake ]] || show cmake -S . -B build -DTGPIPE_TESTS=OFF
show cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# Lets Open MPI 4 and 5 run as root, and start two ranks on one core. Unbound, the ranks share all the cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

mkdir -p quickstart
rm -rf quickstart/run
show build/tgpipe generate -o quickstart/stream.h5 --force
show mpirun -n 2 --bind-to none build/tgpipe train quickstart/stream.h5 -o quickstart/run \
    --model tgn --epochs 5 --lr 0.001 --staleness auto

printf '\nThe run is in %s. To look at it:\n    build/tgpipe inspect quickstart/run\n' "$PWD/quickstart/run"
