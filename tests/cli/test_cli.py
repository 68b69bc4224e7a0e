import os
import pty
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import DATA, ENV, ROOT, put, shell
from polars.exceptions import PanicException

from sampkit.api.names import method_names
from sampkit.cli.commands import COMMANDS
from sampkit.cli.main import run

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
        "--help-more" in text
        and 2 <= len(COMMANDS[name].examples) <= 3
        and f"sampkit {name} " in text.split("Examples:")[1]
    )


@pytest.mark.slow
def test_the_examples_in_help_run(sk, monkeypatch):
    shutil.copytree(ROOT / "fixtures", ".", dirs_exist_ok=True)
    monkeypatch.setenv("PATH", ENV["PATH"])
    for command in COMMANDS.values():
        for example in command.examples:
            sk(example)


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


@pytest.mark.slow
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
    assert complete(name, "sampkit balance --method ") == set(method_names("balance")) > {"down", "adasyn"}
    assert complete(name, "sampkit score --metrics f1,gi") == {"f1,gini"}
    assert complete(name, "sampkit split -q in.csv --strata re") == {"region", "real $(touch x) name"}
    assert os.listdir() == ["in.csv"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_single_valued_option_given_twice_stops(refused, name):
    for flag in COMMANDS[name].flags().values():
        if not flag.repeated and not flag.is_switch:
            value = flag.choices[0] if flag.choices else 1
            refused(f"{name} {DATA} {flag.names[0]} {value} {flag.names[-1]} {value}", flag.names[-1], "2 times")


def test_a_second_truth_does_not_replace_the_first(refused):
    put("y1,p1,y2,p2\n1,.9,0,.1\n0,.1,1,.9\n")
    refused("score in.csv --truth y1 --prob p1 --truth=y2 --prob p2", "--truth", "once")


def test_a_crash_is_never_status_1(monkeypatch, capfd):
    def panic(*_, **__):
        raise PanicException("in Rust")

    monkeypatch.setattr("sampkit.api.split.load_population", panic)
    monkeypatch.setattr("sampkit.cli.exit_status.stop_on_signals", lambda: None)
    assert run(["split", str(DATA)]) == 2 and "in Rust" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"sample {DATA} -n 1 >&-", 2),
        (f"sample {DATA} -n 1 -o out.csv >&- 2>&- <&-", 0),
        ("sample -n 1 <&-", 2),
        ("split --help > /dev/full", 2),
        (f"bootstrap {DATA} --stat mean:spend --level 0.99999999999999999999", 2),
        (f"score {DATA} --truth churn --prob spend --require 'roc_auc>1' 2>&-", 1),
    ],
)
def test_status_1_means_a_failed_gate_and_nothing_else(line, status):
    result = shell(f"sampkit {line}")
    assert result.returncode == status and ("help" in line or "Traceback" not in result.stderr)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_every_flag_and_starts_with_the_commands_own(sk, name):
    shown, flags = sk(f"{name} --help").out + sk("--help-more").out, COMMANDS[name].flags().values()
    assert all(flag.names[-1] in shown for flag in flags) and not re.search(r"<(bool|list|str|int)", shown)
    assert shown.index(COMMANDS[name].groups[0][0].names[0]) < shown.index("--delimiter") < shown.index("--quiet")
