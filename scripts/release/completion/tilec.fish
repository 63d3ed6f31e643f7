# Completion for fish, of the command that this file is named after.
set -l script (status dirname)/../../tilec/candidates.sh

function __tilec_candidates -V script
    set -l current (commandline -ct)
    $script (commandline -opc) "$current"; or __fish_complete_path "$current"
end

complete -c (basename (status filename) .fish) -f -a '(__tilec_candidates)'
