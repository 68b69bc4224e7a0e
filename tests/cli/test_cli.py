import os
import pty
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import DATA, ENV, ROOT, put, shell

from sampkit.cli.commands import COMMANDS

SCRIPTS = {"bash": "sampkit.bash", "zsh": "_sampkit", "fish": "sampkit.fish"}


@pytest.mark.parametrize("line", ["--help", "--version", "score --help", "__complete 3 sampkit score --metrics ro"])
def test_help_and_completion_load_no_heavy_library(line):
    result = shell(f"{sys.executable} -X importtime -m sampkit {line}")
    imported = {row.split("|")[-1].strip() for row in result.stderr.splitlines()}
    assert result.stdout and "typer" in imported and not imported & {"numpy", "polars", "pyarrow"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_groups_and_examples(sk, name):
    text = sk(f"{name} --help").out
    assert (
        "Input" in text and 2 <= len(COMMANDS[name].examples) <= 3 and f"sampkit {name} " in text.split("Examples:")[1]
    )


def test_the_examples_in_help_run():
    shutil.copytree(ROOT / "fixtures", ".", dirs_exist_ok=True)
    lines = [f"sampkit {example}" for command in COMMANDS.values() for example in command.examples]
    result = shell("\n".join(["set -e -o pipefail", *lines]))
    assert result.returncode == 0, result.stderr


def on_a_terminal(line):
    reader, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    process = subprocess.Popen(["bash", "-c", line], env={**ENV, "TERM": "xterm"}, **streams)
    os.close(terminal)
    shown = b""
    try:
        while chunk := os.read(reader, 1 << 16):
            shown += chunk
    except OSError:  # Linux's way to end a terminal
        pass
    return process.wait(), shown.decode()


def test_a_terminal_gets_help_a_table_and_progress():
    status, shown = on_a_terminal("sampkit split")
    assert status == 2 and "Usage" in shown
    assert "──" in on_a_terminal(f"sampkit bootstrap {DATA} --stat mean:spend -B 20")[1]
    put('sleep 0.3; sed "s/.*/p/" "$1"', "slow.sh")
    slow = f"sampkit cv {DATA} -k 4 --exec 'sh slow.sh {{valid}}' -o out.csv"
    assert "running" in on_a_terminal(slow)[1]
    piped = shell(slow)
    assert piped.returncode == 0 and "running" not in piped.stderr and "\x1b" not in piped.stderr


@pytest.mark.parametrize("name", SCRIPTS)
def test_completion_scripts_are_current(sk, name):
    assert sk(f"--completion {name}").out == (ROOT / "completions" / SCRIPTS[name]).read_text(), "run make completions"


def complete(name, line):
    words = line.split(" ")
    script = {
        "bash": f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _sampkit;"
        ' printf "%s\\n" "${COMPREPLY[@]}"',
        "zsh": f"compadd() {{ print -rl $@ }}; words=({shlex.join(words)}); CURRENT={len(words)}; _sampkit",
        "fish": f"complete --do-complete {shlex.quote(line)}",
    }[name]
    prelude = "compdef() { }; " if name == "zsh" else ""
    command = [name, "-c", f"{prelude}source {ROOT}/completions/{SCRIPTS[name]}; {script}"]
    return set(subprocess.run(command, env=ENV, capture_output=True, text=True).stdout.replace("\\", "").splitlines())


@pytest.mark.parametrize("name", SCRIPTS)
def test_completion_in_the_real_shell(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    put("region;real $(touch x) name;y\na;1;2\n")
    assert complete(name, "sampkit s") == {"sample", "split", "score"}
    assert complete(name, "sampkit cv --str") == {"--strata"}
    assert complete(name, "sampkit balance --method ") == {"down", "up", "smote", "weights"}
    assert complete(name, "sampkit score --metrics f1,gi") == {"f1,gini"}
    assert complete(name, "sampkit split -q in.csv --strata re") == {"region", "real $(touch x) name"}
    assert os.listdir() == ["in.csv"]
