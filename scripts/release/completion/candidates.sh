#!/usr/bin/env bash
# What may stand for the last word of a command line, for every shell's completion:
#   candidates.sh tilec a.tile --arch sm_80,gf
# Prints one a line, or ends with status 3 to ask for file names. The options, targets, passes and
# devices are what the command itself says they are.
program=${1/#\~/$HOME}
current=${*: -1}
previous=${*: -2:1}

help() { "$program" --help 2>/dev/null; }
offer() { compgen -P "${1:-}" -W "$(cat)" -- "${current#"${1:-}"}" | sort -u; }

options() {
  help | sed -En 's/^  (-.*)/\1/p' | sed -E 's/  .*//' | grep -oE -- '(^| )--?[a-zA-Z][a-z-]*|-MD' |
    grep -vx -- -M
  echo --help
}

targets() {
  help | sed -n 's/^Targets: //p' | sed 's/, and .*//' | tr -d , | tr ' ' '\n' |
    sed -E 's/^(sm_|gfx).*/& sim:&/'
}

devices() {
  echo auto
  "$program" devices 2>/dev/null | awk '$1 !~ /ARCH/ { print $1 }'
  program=${program%tilerun}tilec targets | grep -o 'sim:.*'
}

kernels() {
  local word
  for word in "$@"; do
    [[ $word == *.tile ]] && sed -En 's/^kernel +([A-Za-z0-9_]+).*/\1/p' -- "$word" 2>/dev/null
  done
}

if [[ $program == *tilerun && $# == 2 && $current != -* ]]; then
  help | sed -En 's/^(usage:)? +tilerun ([a-z]+).*/\2/p' | offer
  exit 0
fi
case $previous in
  --arch) targets | offer "${current%"${current##*,}"}" ;;
  --backup) echo auto device host | offer ;;
  --device) devices | offer ;;
  --dump) "$program" a.tile --dump '?' 2>&1 | sed -n 's/.*choices are //p' | tr -d , | offer ;;
  --kernel) kernels "$@" | offer ;;
  *) if [[ $current == -* ]]; then options | offer; else exit 3; fi ;;
esac
exit 0
