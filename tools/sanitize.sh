#!/usr/bin/env bash
# Builds with Clang under sanitizers, and runs tests there. Run tools/test.sh first, for its virtual environment.
#   tools/sanitize.sh                                    each model and command once, as `address`, unoptimised
#   tools/sanitize.sh address|thread [pytest options]    the unit and the engine's end-to-end tests
# `address` includes undefined behaviour.
set -euo pipefail
cd "$(dirname "$0")/.."

kind=${1:-quick}
case $kind in
  quick) flags="-O0 -fsanitize=address,undefined" targets=(telescope_program) ;;
  address) flags="-O1 -fsanitize=address,undefined" targets=(tests merton) ;;
  thread) flags="-O1 -fsanitize=thread" targets=(tests merton) ;;
  *) echo "sanitize.sh: $kind is not address or thread" >&2 && exit 2 ;;
esac
export TELESCOPE_BUILD=$PWD/build/sanitize-$kind

tools/install-packages.sh sanitize
# Vector code is the same text for each instruction set, so it is built for this processor's alone.
flags+=" -fno-sanitize-recover=all -gline-tables-only -D_GLIBCXX_ASSERTIONS -march=native -DHWY_COMPILE_ONLY_STATIC"
cmake -S . -B "$TELESCOPE_BUILD" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG="$flags" >/dev/null
cmake --build "$TELESCOPE_BUILD" --parallel "$(nproc)" --target "${targets[@]}"

# A sanitizer's shadow memory needs addresses that are not randomised.
sanitized() { setarch --addr-no-randomize "$@"; }
# Open MPI leaks, from modules that it has unloaded, so only runs without it are checked for that.
export OMPI_MCA_mca_base_env_list=LSAN_OPTIONS=detect_leaks=0
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1
if [[ $kind == quick ]]; then
  sanitized build/venv/bin/pytest tests/end_to_end/test_every_command.py
else
  sanitized "$TELESCOPE_BUILD/tests/unit_tests"
  # A sanitizer holds on to memory that was freed.
  sanitized build/venv/bin/pytest tests/end_to_end/test_{every_command,command_line,command_model,faults,same_bits}.py \
    -k "not memory_does_not_grow" "${@:2}"
fi
