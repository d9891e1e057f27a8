#!/usr/bin/env bash
# All the linters. Run tools/test.sh first: it makes the build and the virtual environment that they use.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh lint benchmark
git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' '*.sbatch' .ci/run tests/local-slurm | xargs -0 shellcheck
build/venv/bin/ruff check
build/venv/bin/ruff format --check
build/venv/bin/mypy

# A build folder of its own lists every source, the Python extension's too. Vector code is the same text for
# each instruction set, so it is checked for one, the compiler's own.
cmake -S . -B build/lint -DTELESCOPE_PYTHON=ON -DTELESCOPE_BASELINE_FLAGS= -DPython_EXECUTABLE="$PWD/build/venv/bin/python" \
  -Dpybind11_DIR="$(build/venv/bin/python -m pybind11 --cmakedir)" >/dev/null
git ls-files -z '*.cpp' |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet -p build/lint --extra-arg=-DHWY_COMPILE_ONLY_STATIC \
    --extra-arg=-Wno-unknown-warning-option
