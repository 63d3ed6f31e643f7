#!/usr/bin/env bash
# Builds tilec, the runtime and tilerun, and runs the demo, the tests and the benchmarks.
set -euo pipefail
start=$PWD
cd "$(dirname "$0")"
TILE_BUILD=$(realpath -m "${TILE_BUILD:-build}")
export TILE_BUILD

usage() {
  cat <<'END'
usage: ./build.sh [COMMAND]

With no command, builds into build/ (or $TILE_BUILD). On Debian 12 it installs what is missing.

  demo                         compile argmax, and run it on MNIST logits
  examples                     build the applications into build/examples
  install [PREFIX]             install under PREFIX, by default /usr/local
  deb, wheel                   make that package in build/packages
  test [PYTEST OPTIONS]        the tests that need no GPU, then some again under ASan and UBSan
  test-long [PYTEST OPTIONS]   20,000 generated programs, and the huge grids and tensors
  test-gpu --prepare           compile the GPU tests' modules into build/prebuilt
  test-gpu [--sanitizer] [PYTEST OPTIONS]
                               run those modules on a GPU; builds and installs nothing
  test-profile [--prepare] [PART ...]
                               measure tilerun profile beside ncu; builds and installs nothing
  test-amd [PYTEST OPTIONS]    run the kernels' tests on the first AMD GPU, and time the examples
  bench [OPTIONS] [NAME ...]   time workloads beside their peers; builds and installs nothing
  bench-cpu [OPTIONS] [NAME ...]
                               the same on the CPU, beside NumPy and PyTorch
  bench-images [NAME ...]      the image examples, beside OpenCV and scikit-learn
  bench-gpt2, bench-digits [OPTIONS]
                               those examples, beside PyTorch
  bench-report JSON [--chart SVG]
                               print the tables of a saved run, and draw its chart
  lint                         clang-format, clang-tidy, ruff, mypy and shellcheck
END
}

say() { echo "build.sh: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# shellcheck source=scripts/install.sh
source scripts/install.sh

# Builds into a folder; further arguments go to CMake.
build() {
  need_build_tools
  cmake -S . -G Ninja -DTILE_WERROR="${TILE_WERROR:-OFF}" -B "$@" >/dev/null
  cmake --build "$1" --parallel "$(nproc)"
}

build_examples() {
  need_packages libpng-dev libjpeg-dev libjansson-dev libpcre2-dev
  build "$TILE_BUILD"
  cmake --build "$TILE_BUILD" --parallel "$(nproc)" --target examples "$@"
}

build_for_release() {
  need_packages lowdown # for the man pages
  build "$TILE_BUILD"
}

install_under() {
  build_for_release
  mkdir -p "$1" 2>/dev/null || true
  [[ -w $1 ]] || fail "cannot write to $1; name another prefix, or run:" \
    "sudo cmake --install $TILE_BUILD --prefix $1"
  cmake --install "$TILE_BUILD" --strip --prefix "$1"
}

make_deb() {
  need_packages dpkg-dev file
  build_for_release
  cpack --config "$TILE_BUILD/CPackConfig.cmake" -B "$TILE_BUILD/packages"
}

make_wheel() {
  need_build_tools
  need_packages liblld-22-dev lowdown python3-venv
  python3 -m venv "$TILE_BUILD/wheel/venv"
  "$TILE_BUILD/wheel/venv/bin/pip" wheel --disable-pip-version-check --no-deps \
    --config-settings "build-dir=$TILE_BUILD/wheel/build" --wheel-dir "$TILE_BUILD/packages" .
}

build_for_tests() {
  need_packages lowdown man-db pkgconf dpkg-dev file
  build_examples
  need_python
  need_ptxas
  rm -rf "$reports"
}

# Runs pytest. `summarise` later adds up the counts, and gives the exit status.
# The order is kept, so that the tests that fork come before those that start JAX's threads.
run_tests() {
  local report=$1
  shift
  python3 -m pytest -q --numprocesses "$(nproc)" --dist loadgroup --no-loadscope-reorder \
    --junitxml "$reports/$report.xml" "$@" || status=1
}

summarise() {
  python3 scripts/summarise.py "$reports"/*.xml
  exit "$status"
}

need_amd_libraries() { # elsewhere their tests are skipped
  if is_debian_12; then need_packages libamdhip64-dev libamd-comgr-dev; fi
}

need_java() { # for Spark; elsewhere its tests are skipped
  if is_debian_12; then need_packages default-jre-headless; fi
}

run_sanitized() {
  build "$TILE_BUILD/sanitize" -DTILE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1
  # Only tests that run commands: Python cannot load a sanitised library.
  # With ASan's usual 256 MB of freed memory, page faults take half the time.
  export ASAN_OPTIONS=${ASAN_OPTIONS:-quarantine_size_mb=16:malloc_context_size=4}
  TILE_BUILD=$TILE_BUILD/sanitize run_tests sanitize tests/unit tests/language/test_files.py "$@"
}

test_quick() {
  need_packages gdb
  need_amd_libraries
  need_java
  build_for_tests
  run_tests release "$@"
  local files=tests/language/test_files.py
  run_sanitized --deselect "$files::test_file[schedule/" \
    --deselect "$files::test_products_on_other_generations" \
    --deselect "tests/unit/test_suites.py::test_unit[runtime/failures:any_hip" "$@"
  summarise
}

test_long() {
  need_packages clang-22 libclang-rt-22-dev # for the fuzzers
  need_packages liblld-22-dev lintian zsh fish # for the packages
  need_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  need_amd_libraries
  need_java
  build_for_tests
  run_tests long --long -m long "$@"
  (($#)) || run_sanitized
  summarise
}

test_gpu() {
  if [[ ${1:-} == --prepare ]]; then
    build_for_tests
    python3 -m tests.gpu.prepare
  else
    [[ -d $TILE_BUILD/prebuilt ]] || fail "first run './build.sh test-gpu --prepare' where tilec builds"
    python3 -m tests.gpu.run "$@"
  fi
}

test_amd() {
  build_for_tests
  "$TILE_BUILD/bin/tilerun" devices | grep '^hip:0 ' || fail "no AMD GPU is usable"
  TILE_GPU=hip:0 run_tests amd tests/{examples,language,numerics,generator} "$@"
  scripts/bench_device.sh hip:0 || status=1
  summarise
}

lint() {
  need_packages git clang-format-14 clang-tidy-14 shellcheck
  build_examples embedding_programs # for the compilation database and the generated headers
  need_python
  scripts/lint.sh
}

reports=$TILE_BUILD/reports
status=0
export PYTHONPATH=$PWD:$PWD/runtime/python${PYTHONPATH:+:$PYTHONPATH}
command=${1:-build}
shift || true
case $command in
  build) build "$TILE_BUILD" ;;
  demo)
    build "$TILE_BUILD"
    examples/demo.sh
    ;;
  examples) build_examples ;;
  install) install_under "$(cd "$start" && realpath -m "${1:-/usr/local}")" ;;
  deb) make_deb ;;
  wheel) make_wheel ;;
  test) test_quick "$@" ;;
  test-long) test_long "$@" ;;
  test-gpu) test_gpu "$@" ;;
  test-profile) python3 -m tests.gpu.profiler "$@" ;;
  test-amd) test_amd "$@" ;;
  bench) python3 -m tests.bench.run "$@" ;;
  bench-cpu) python3 -m tests.bench.cpu "$@" ;;
  bench-images) python3 -m tests.bench.images "$@" ;;
  bench-gpt2 | bench-digits) python3 -m "tests.bench.${command#bench-}" "$@" ;;
  bench-report)
    need_python
    python3 -m tests.bench.report "$@"
    ;;
  lint) lint ;;
  -h | --help) usage ;;
  *)
    say "there is no command '$command'"
    usage >&2
    exit 2
    ;;
esac
