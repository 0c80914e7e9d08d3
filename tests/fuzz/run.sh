#!/usr/bin/env bash
# Builds a fuzzer with Clang and runs it under AddressSanitizer and UndefinedBehaviorSanitizer. Its corpus, and
# any input that fails, stay in build/fuzz/NAME.
#
#     tests/fuzz/run.sh array|text [SECONDS]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
name=${1:?"name a fuzzer: array or text"}
build=$root/build/fuzz
results=$build/$name

cmake -S "$root" -B "$build" -DCMAKE_C_COMPILER=clang -DTGPIPE_FUZZ=ON -DTGPIPE_CUDA=OFF -DTGPIPE_TESTS=OFF >/dev/null
cmake --build "$build" --target "fuzz_$name" >/dev/null
mkdir -p "$results/corpus"
"${TGPIPE_PYTHON:-python3}" -B "$root/tests/fuzz/seeds.py" "$name" "$results/corpus"

# Every data set is synced, which costs nothing in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$build/tests/fuzz/fuzz_$name" -max_total_time="${2:-600}" -max_len=8192 -timeout=60 -close_fd_mask=2 \
    -print_final_stats=1 -artifact_prefix="$results/" "$results/corpus"
