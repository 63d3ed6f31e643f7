#!/usr/bin/env bash
# Runs every linter, even after one has failed. `./build.sh lint` installs them and calls this.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${TILE_BUILD:-build}
status=0

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# Gives the files named on standard input to a command.
check() {
  echo "lint: $1"
  xargs --no-run-if-empty --delimiter '\n' "$@"
}

tidy() {
  echo "lint: clang-tidy-14"
  # clang refuses the flags with which GCC makes the runtime small.
  mkdir -p "$build/tidy"
  sed -E 's/ (-fno-[a-z=-]+|-malign-data=abi|-Wno-maybe-uninitialized)//g' \
    "$build/compile_commands.json" >"$build/tidy/compile_commands.json"
  xargs --delimiter '\n' --max-args 4 --max-procs "$(nproc)" \
    clang-tidy-14 -p "$build/tidy" --quiet 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

files '*.c' '*.cpp' '*.h' | check clang-format-14 --dry-run -Werror || status=1
files '*.c' | tidy || status=1
files '*.py' | check ruff check --quiet || status=1
files '*.py' | check ruff format --check --quiet || status=1
files '*.py' ':!*/test_*.py' ':!*conftest.py' | check mypy --no-error-summary || status=1
files '*.sh' '*.bash' .ci/run | check shellcheck --external-sources || status=1
exit $status
