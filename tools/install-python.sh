#!/usr/bin/env bash
# Puts the package in the virtual environment build/venv as users get it, from a wheel.
set -euo pipefail
cd "$(dirname "$0")/.."

/usr/bin/python3 -m venv build/venv
build/venv/bin/pip install --quiet --requirement tools/requirements.txt
rm -rf build/dist
# With the compiler named as CMake names it, ccache already has the library.
export CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
build/venv/bin/pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/dist .
build/venv/bin/pip install --quiet --force-reinstall --no-deps build/dist/*.whl
