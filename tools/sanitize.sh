#!/usr/bin/env bash
# Builds with Clang under a sanitizer, and runs tests there. Run tools/test.sh first, for its virtual environment.
#   tools/sanitize.sh address|thread [all]       (address includes undefined behaviour)
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A checks=([address]="address,undefined" [thread]="thread")
kind=${1:-address}
build=$PWD/build/${kind}-sanitizer

tools/install-packages.sh sanitize
# Vector code is the same text for each instruction set, so it is built for this processor's alone.
cmake -S . -B "$build" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only -march=native -DHWY_COMPILE_ONLY_STATIC -D_GLIBCXX_ASSERTIONS" \
  -DCMAKE_CXX_FLAGS="-fsanitize=${checks[$kind]:?must be address or thread} -fno-sanitize-recover=all" >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target tests
