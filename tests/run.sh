#!/usr/bin/env bash
# Installs what is missing, builds in build/, and runs the tests.
#
#     tests/run.sh [-DOPTION=VALUE...] [CTEST_FLAG...]
#
# Tests labelled `long` run only when a label is asked for, as in `tests/run.sh -L long`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cmake_flags=(-DTGPIPE_TESTS=ON)
ctest_flags=(--output-on-failure --no-tests=error)
left_out='^long$'
for word in "$@"; do
    case $word in
    -D*) cmake_flags+=("$word") ;;
    -L | --label-regex) ctest_flags+=("$word") left_out= ;;
    *) ctest_flags+=("$word") ;;
    esac
done

jobscripts/dependencies.sh test
cmake -S . -B build "${cmake_flags[@]}"
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
cmake --build build --parallel "$jobs"
cd build
ctest --parallel "$jobs" ${left_out:+--label-exclude "$left_out"} "${ctest_flags[@]}"
