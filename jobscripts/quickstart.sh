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

# The CUDA backend for this machine's cards alone, or none if it has no card.
cuda_option() {
    local cards
    if cards=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) && [[ $cards ]]; then
        echo "-DCMAKE_CUDA_ARCHITECTURES=$(tr -d '. ' <<<"$cards" | sort -u | sed 's/$/-real/' | paste -sd ';')"
    else
        echo "There is no GPU here, so this build is for the CPU. For a cluster's GPUs: cmake -B build -DTGPIPE_CUDA=ON" >&2
        echo -DTGPIPE_CUDA=OFF
    fi
}

if [[ -e $root/CMakeLists.txt ]]; then
    cd "$root"
    jobscripts/dependencies.sh build
    [[ -e build/cmake_install.cmake ]] || show cmake -S . -B build -DTGPIPE_TESTS=OFF "$(cuda_option)"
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
