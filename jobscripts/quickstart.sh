#!/usr/bin/env bash
# Generates a stream and trains TGN on it with two ranks. In a checkout it first installs what is missing and
# builds build/tgpipe. The stream and the run go to quickstart/, in the checkout or else in the current folder,
# and replace those of an earlier quick start.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

if [[ -e $root/CMakeLists.txt ]]; then
    cd "$root"
    jobscripts/dependencies.sh build
    [[ -e build/cmake_install.cmake ]] || show cmake -S . -B build -DTGPIPE_TESTS=OFF
    show cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
    tgpipe=build/tgpipe
else
    tgpipe=$(realpath "$root/../../bin/tgpipe")
fi

# Lets Open MPI 4 and 5 run as root, and start two ranks on one core. Unbound, the ranks share all the cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

mkdir -p quickstart
rm -rf quickstart/run
show "$tgpipe" generate -o quickstart/stream.h5 --force
show mpirun -n 2 --bind-to none "$tgpipe" train quickstart/stream.h5 -o quickstart/run \
    --model tgn --epochs 5 --lr 0.001 --staleness auto

printf '\nThe run is in %s. Open its report.html, or:\n    %s inspect quickstart/run\n' "$PWD/quickstart/run" "$tgpipe"
