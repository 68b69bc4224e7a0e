# sampkit completion for fish. Made by: sampkit --completion fish
function __sampkit
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -l found (sampkit __complete (count $before) $before "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete --command sampkit --no-files --arguments '(__sampkit)'
