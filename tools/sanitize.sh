#!/usr/bin/env bash
# The unit tests under sanitizers. Arguments replace the list: `address,undefined` and `thread`.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test
(($#)) || set -- address,undefined thread
for kind in "$@"; do
  # This machine's vectors alone, lightly optimised, keep the build short. The vector code is the same text for each set.
  cmake -S . -B "build/${kind/,/-}" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O1 \
    -DCMAKE_CXX_FLAGS="-fsanitize=$kind -fno-sanitize-recover=all -w -D_GLIBCXX_ASSERTIONS -march=native -DHWY_COMPILE_ONLY_STATIC" >/dev/null
  cmake --build "build/${kind/,/-}" --parallel "$(nproc)" --target unit_tests
  "build/${kind/,/-}/tests/unit_tests" --gtest_brief=1
done
