#!/usr/bin/env bash
# Times the examples on one device, with tilerun alone: scripts/bench_device.sh hip:0
set -uo pipefail
cd "$(dirname "$0")/.." || exit
device=${1:?usage: scripts/bench_device.sh DEVICE}
status=0

while read -r -a words; do
  "${TILE_BUILD:-build}/bin/tilerun" bench "examples/kernels/${words[0]}.tile" "${words[@]:1}" \
    --device "$device" || status=1
done <<'END'
axpy N=67108864
argmax M=4096 N=4096 K=1
softmax T=bf16 M=8192 N=16384
layernorm M=16384 N=4096
transpose M=8192 N=8192
sum N=268435456
cumsum N=134217728
rgb2gray B=16 H=2160 W=3840
blur H=8192 W=8192
matmul T=bf16,f32 M=4096 N=4096 K=4096
conv2d B=64 H=56 W=56 C=128 F=128
attention B=4 H=16 S=4096 D=128 causal=false,true
END
exit $status
