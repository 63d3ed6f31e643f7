# shellcheck shell=bash
# Completion of tilec and tilerun for bash.
_tilec() {
  local line=${COMP_LINE:0:COMP_POINT} words candidates word_start
  read -r -a words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  COMPREPLY=()
  candidates=$("${BASH_SOURCE[0]%/*}/../../tilec/candidates.sh" "${words[@]}") ||
    compopt -o default 2>/dev/null
  [[ $candidates ]] && mapfile -t COMPREPLY <<<"$candidates"
  # bash starts a new word at a colon, as in sim:sm_80.
  word_start=${words[-1]%"${words[-1]##*:}"}
  [[ $COMP_WORDBREAKS == *:* ]] && COMPREPLY=("${COMPREPLY[@]#"$word_start"}")
  return 0
}
complete -F _tilec tilec tilerun
