#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing from the groups named: build, test, slurm,
# lint, sanitize, benchmark.
set -euo pipefail

declare -A groups=(
  [build]="g++ ccache cmake make libopenmpi-dev openmpi-bin librandom123-dev libboost-dev libboost-program-options-dev
           libhdf5-dev libhwy-dev libeigen3-dev libfmt-dev nlohmann-json3-dev"
  [test]="libgtest-dev hdf5-tools time python3-dev python3-venv"
  [slurm]="slurm-wlm munge"
  [lint]="clang-format clang-tidy shellcheck git"
  [sanitize]="clang libclang-rt-dev"
  [benchmark]="libquantlib0-dev libsimgrid-dev"
)

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
done
((${#missing[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
