#!/usr/bin/env bash
# Installs what is missing, builds Telescope, and prices a call on two ranks into build/call.h5.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build
cmake -S . -B build
cmake --build build --parallel "$(nproc)"

# mpirun refuses root, as in a container, and more ranks than cores, unless it is told otherwise.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpirun --oversubscribe -n 2 build/telescope run gbm --payoff european --eps 0.001 --out build/call.h5 --overwrite
