#compdef tilec tilerun
local candidates
if candidates=$(${functions_source[_tilec]:h}/../../tilec/candidates.sh "${(@Q)words[1,CURRENT]}"); then
  compadd -- ${(f)candidates}
else
  compset -P '*='
  _files
fi
