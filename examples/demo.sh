#!/usr/bin/env bash
# Compiles argmax to PTX, and uses it to read digits off a classifier's logits.
# It builds nothing: it needs only tilec and tilerun, in $TILE_BUILD/bin (build/bin by default).
set -euo pipefail
cd "$(dirname "$0")/.."
build=${TILE_BUILD:-build}
data=examples/data/mnist
out=$build/demo
images=1000
mkdir -p "$out"

show() {
  echo "\$ $*"
  "$@"
}

# Prints the last $images elements of a .npy file, one a line, given od's type letter and their size.
elements() {
  tail -c $((images * $3)) "$1" | od -An -v -t "$2$3" -w"$3"
}

show "$build/bin/tilec" examples/kernels/argmax.tile -o "$out/argmax.ptx"
echo "$(grep -c '^// tilec unit' "$out/argmax.ptx") configurations in $(wc -c <"$out/argmax.ptx") bytes of PTX"

if [[ $("$build/bin/tilerun" devices) =~ cuda:[0-9]+ ]]; then
  module=$out/argmax.ptx
  device=${BASH_REMATCH[0]}
else
  echo "There is no NVIDIA GPU, so the same source runs on the CPU."
  module=$out/argmax.so
  device=cpu
  show "$build/bin/tilec" examples/kernels/argmax.tile --arch cpu -o "$module"
fi
TILERT_LOG=tune show "$build/bin/tilerun" run "$module" --device "$device" --tune \
  x="$data/logits.npy" --save index="$out/digits.npy"

right=$(paste <(elements "$out/digits.npy" d 8) <(elements "$data/labels.npy" u 1) |
  awk '$1 == $2 { right++ } END { print right + 0 }')
echo "$right of $images digits match their labels, on $device."
