# sampkit completion for bash. Made by: sampkit --completion bash
_sampkit() {
    local word quoted
    COMPREPLY=()
    while IFS= read -r word; do
        printf -v quoted %q "$word"
        [[ ${COMP_WORDS[COMP_CWORD]} == [\"\']* ]] && quoted=${word//[\"\'\$\`]/} || quoted=${quoted//\\,/,}
        COMPREPLY+=("$quoted")
    done < <(sampkit __complete "$COMP_CWORD" "${COMP_WORDS[@]}" 2>/dev/null)
}
complete -o default -F _sampkit sampkit
