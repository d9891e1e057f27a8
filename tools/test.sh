#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test
cmake -S . -B build
cmake --build build --parallel "$(nproc)" --target tests merton
ctest --test-dir build --output-on-failure --no-tests=error

tools/install-python.sh
build/venv/bin/pytest -ra "$@"
