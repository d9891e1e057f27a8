#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test
cmake -S . -B build
cmake --build build --parallel "$(nproc)" --target tests merton
ctest --test-dir build --output-on-failure --no-tests=error

# The Python tests run on the package as users get it: from a wheel, in a virtual environment.
/usr/bin/python3 -m venv build/venv
build/venv/bin/pip install --quiet --requirement tools/requirements.txt
rm -rf build/dist
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) build/venv/bin/pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/dist .
build/venv/bin/pip install --quiet --force-reinstall --no-deps build/dist/*.whl
build/venv/bin/pytest -ra "$@"
