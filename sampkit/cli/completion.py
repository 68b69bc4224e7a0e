"""Shell completion. Each script sends the line to `sampkit __complete INDEX WORD...` and offers the lines it prints.

Typer's own scripts see only the words before the cursor and, in zsh, evaluate what they get back. Column names need
the whole line, and must stay text.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from sampkit.api.names import column_names, metric_names
from sampkit.cli.commands import COMMANDS
from sampkit.cli.flags import Flag

_METRICS = [name for names in metric_names().values() for name in names]
_FORMS = ["hour", "day", "week", "month", "quarter", "year", "weekday", "cuts="]
REQUEST = "__complete"
_WORDS = {
    "--to": ["csv", "tsv", "jsonl", "parquet", "arrow", "csv.gz", "csv.zst", "jsonl.gz", "jsonl.zst"],
    "--allocation": ["proportional", "equal", "neyman:"],
    "--threshold": ["youden", "f1", "cost:", "precision>=", "recall>=", "specificity>=", "fpr<=", "selection_rate<="],
    "--require": _METRICS,
    "--select": _METRICS,
    "--metrics": ["all", *_METRICS],
}

SCRIPTS = {
    "bash": r"""# sampkit completion for bash. Made by: sampkit --completion bash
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
""",
    "zsh": r"""#compdef sampkit
# sampkit completion for zsh. Made by: sampkit --completion zsh
_sampkit() {
    local found="$(sampkit __complete $((CURRENT - 1)) "${words[@]}" 2>/dev/null)"
    if [[ -n $found ]]; then compadd -- "${(@f)found}"; else _files; fi
}
if [[ $funcstack[1] == _sampkit ]]; then _sampkit "$@"; else compdef _sampkit sampkit; fi
""",
    "fish": r"""# sampkit completion for fish. Made by: sampkit --completion fish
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
""",
}


def answer(arguments: Sequence[str]) -> None:
    """No answer tells the shell to complete a file name."""
    index, words = int(arguments[0]), [word.strip("'\"").replace("\\", "") for word in arguments[1:]] + [""]
    flags = COMMANDS[words[1]].flags().values() if words[1] in COMMANDS else ()
    options = {name: flag for flag in flags for name in flag.names}
    current, previous = words[index], options.get(words[index - 1])
    if ":" in (current, words[index - 1]) and index > 3:  # Bash makes a word of a colon.
        index -= current != ":"
        if (flag := options.get(words[index - 2])) and flag.metavar in ("COL", "COLS"):
            sys.stdout.write("".join(f"{form}\n" for form in _FORMS if form.startswith(current.strip(":"))))
        return
    if index == 1:
        offered = [*COMMANDS, "--help", "--help-more", "--version", "--completion"]
    elif previous and not previous.is_switch:
        inputs = [
            word for before, word in zip(words[1:], words[2:]) if before not in options or options[before].is_switch
        ]
        earlier = current[: current.rfind(",") + 1]
        offered = [earlier + value for value in _values(previous, inputs, current[len(earlier) :])]
    else:
        offered = [*options, "--help"] if current.startswith("-") else []
    lines = [word + "\n" for word in offered if word.startswith(current) and word.isprintable()]
    sys.stdout.buffer.write("".join(lines).encode())


def _values(flag: Flag, inputs: Sequence[str], typed: str) -> Sequence[str]:
    if flag.metavar in ("COL", "COLS") or flag.keyword == "where":
        if typed.startswith("@"):
            return ["@file", "@folder"]
        if ":" in typed:
            return [f"{typed.rpartition(':')[0]}:{form}" for form in _FORMS]
        for path in map(os.path.expanduser, inputs):
            with suppress(Exception):  # Running the command will say what is wrong with the file.
                return column_names(path)
    return flag.choices or _WORDS.get(flag.names[-1], [])
