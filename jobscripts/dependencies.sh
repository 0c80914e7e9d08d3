#!/usr/bin/env bash
# Installs what tgpipe needs and this machine lacks, with apt-get. Whatever is there by other means, such as
# modules or conda, is left alone.
#
#     jobscripts/dependencies.sh [build|test|lint]      each includes those before it
#     jobscripts/dependencies.sh python                 what the build and a virtual environment need
#     jobscripts/dependencies.sh package                what the build and the .deb need
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
packages=()
needs=()

# Libraries are judged by CMake, which knows every place where they may be.
configures() {
    [[ -e $scratch/log ]] || cmake -S "$root" -B "$scratch/build" -DTGPIPE_CUDA=OFF >"$scratch/log" 2>&1 || true
    [[ -e $scratch/build/cmake_install.cmake ]]
}

cmake_finds() {
    configures && grep -Eq "^$1:[A-Z]+=/" "$scratch/build/CMakeCache.txt"
}

has() {
    command -v "$1" >/dev/null
}

can_build() {
    has mpirun && configures
}

python_has() {
    python3 -c "import $1" 2>/dev/null || /usr/bin/python3 -c "import $1" 2>/dev/null
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# require WHAT 'PACKAGE...' CHECK...: notes the packages that aren't installed, unless CHECK succeeds.
require() {
    local what=$1 package absent=()
    for package in $2; do
        is_installed "$package" || absent+=("$package")
    done
    shift 2
    if ((${#absent[@]})) && ! "$@"; then
        packages+=("${absent[@]}")
        needs+=("$what")
    fi
}

require_build() {
    require "a C compiler, make, CMake 3.18, MPI, parallel HDF5, OpenBLAS, Jansson, libarchive and zlib" \
        "gcc libc6-dev make cmake openmpi-bin libopenmpi-dev libhdf5-openmpi-dev libopenblas-openmp-dev
         libjansson-dev libarchive-dev zlib1g-dev libmetis-dev" can_build
}

require_test() {
    require_build
    require "a C++ compiler" g++ has "${CXX:-c++}"
    require pkg-config pkgconf has pkg-config
    require nm binutils has nm
    require cmocka libcmocka-dev cmake_finds CMOCKA_LIBRARY
    require "Python 3 with pytest, h5py and NumPy" "python3-pytest python3-h5py python3-numpy" \
        python_has "pytest, h5py, numpy"
}

require_lint() {
    require_test
    local tool
    for tool in git clang-format clang-tidy shellcheck; do
        require "$tool" "$tool" has "$tool"
    done
    require "Clang's omp.h" libomp-dev clang_has_openmp
    require_python
}

require_python() {
    require_build
    require "Python's venv module" python3-venv python3 -c "import ensurepip"
}

require_package() {
    require_build
    require dpkg-shlibdeps dpkg-dev has dpkg-shlibdeps
    require file file has file
}

clang_has_openmp() {
    echo '#include <omp.h>' >"$scratch/omp.c"
    clang-tidy --checks='misc-*' "$scratch/omp.c" -- -fopenmp >/dev/null 2>&1
}

install_packages() {
    has apt-get || return 1
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120)
    if ((EUID)); then
        has sudo || return 1
        if [[ -t 0 ]]; then apt=(sudo "${apt[@]}"); else apt=(sudo --non-interactive "${apt[@]}"); fi
    fi
    echo "Installing ${packages[*]}" >&2
    # One unreachable source fails the update, and need not fail the installation.
    "${apt[@]}" update </dev/null || true
    "${apt[@]}" install --yes --no-install-recommends "${packages[@]}" </dev/null
}

explain() {
    if [[ -e $scratch/log ]]; then grep -A4 -m1 '^CMake Error' "$scratch/log" || true; fi
    echo "Some of these are missing, and could not be installed:"
    printf '  - %s\n' "${needs[@]}"
    echo "On Debian or Ubuntu, have an administrator run:"
    echo "  apt-get install ${packages[*]}"
    echo "On a cluster, load their modules (often gcc, cmake, openmpi, hdf5 built with MPI, and openblas), and add"
    echo "any other library's prefix to CMAKE_PREFIX_PATH. Then run this again."
}

case ${1:-build} in
build) require_build ;;
test) require_test ;;
lint) require_lint ;;
python) require_python ;;
package) require_package ;;
*)
    echo "usage: $0 [build|test|lint|python|package]" >&2
    exit 2
    ;;
esac

if ((${#packages[@]})) && ! install_packages; then
    explain >&2
    exit 1
fi
