#!/usr/bin/env bash
# Installs and builds the baselines, and prints the tables of docs/performance.md. Arguments go to benchmark/run.py.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test benchmark
cmake -S . -B build
cmake --build build --parallel "$(nproc)" --target benchmark
tools/install-python.sh
build/venv/bin/pip install --quiet qmcpy
build/venv/bin/python tools/benchmark/run.py "$@"
