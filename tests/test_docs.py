"""Every command that the README and the manual show is run here."""

import doctest
import io
import os
import pty
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import chdir, redirect_stdout, suppress

import pytest
from helpers import ENV, ROOT, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Installs and make targets use this environment's packages, so that the tests need no network, and do small jobs.
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "VENV": sys.prefix,
    "SETUP": "",
    "MAKEFLAGS": "",
    "PYTEST_ADDOPTS": "tests/test_draws.py -k splitmix",
    "BENCH_ROWS": "20000",
    "BENCH_RUNS": "1",
    "ONLY": "score pred",
}


def transcript(command):
    """The command, and what a terminal would show of it."""
    ours, theirs = pty.openpty()
    options = {"cwd": "clone/fixtures", "env": {**ENV, "COLUMNS": "100"}, "stdin": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(["bash", "-c", command], stdout=theirs, stderr=subprocess.PIPE, **options) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux ends a terminal
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
        lines = (re.sub(r"\x1b\[[\d;]*m", "", shown.decode()) + process.stderr.read()).splitlines()
    status = [f"[status {process.returncode}]"] if process.returncode else []
    return "".join(f"{line.rstrip()}\n" for line in [f"$ {command}", *lines, *status])


def replayed(text):
    """The page, with what Python really prints in its `pycon` blocks."""
    names = {}

    def replay(block):
        lines = []
        for example in doctest.DocTestParser().get_examples(block[1]):
            with chdir("clone/fixtures"), redirect_stdout(io.StringIO()) as printed:
                exec(compile(example.source + "\n", "<manual>", "single"), names)
            lines += [">>> " + example.source.rstrip().replace("\n", "\n... "), *printed.getvalue().splitlines()]
        return "\n".join(["```pycon", *(line.rstrip() for line in lines), "```"])

    return re.sub(r"^```pycon\n(.*?)^```", replay, text, flags=re.MULTILINE | re.DOTALL)


@pytest.fixture
def clone():
    ignored = shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "parts")
    shutil.copytree(ROOT, "clone", ignore=ignored)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run(clone, page):
    text = page.read_text()
    blocks = re.findall(r"^```(sh|zsh|fish|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    blocks += [("sh", line) for line in re.findall(r"^\| `(sampkit [^`]+)`", text, re.MULTILINE)]
    for language, script in blocks:
        if language == "console":
            printed = "".join(map(transcript, re.findall(r"^\$ ((?:.*\\\n)*.*)", script, re.MULTILINE)))
            if os.environ.get("REFRESH_DOCS"):
                page.write_text(page.read_text().replace(f"```console\n{script}```", f"```console\n{printed}```"))
            else:
                assert printed == script
            continue
        if language == "sh":
            folder = "clone" if re.match(r"python3|make [a-z]", script) else "clone/fixtures"
            result = shell(f"set -e -o pipefail; cd {folder}\n{script}", **OFFLINE)
        elif shutil.which(language):
            result = subprocess.run([language, "-c", script], env={**ENV, "ZDOTDIR": "."}, capture_output=True)
        else:
            continue
        assert result.returncode == 0, f"{script}\n{result.stderr}"
    if code := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        result = subprocess.run([sys.executable, "-c", "\n".join(code)], cwd="clone/fixtures", capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
    if "```pycon" in text:
        shown = replayed(text)
        if os.environ.get("REFRESH_DOCS"):
            page.write_text(shown)
        else:
            assert shown == text
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower().replace("-", " ")


@pytest.mark.parametrize(("option", "made"), [("", "docs/metrics.md"), ("--names", "sampkit/api/metric_names.json")])
def test_the_lists_of_metrics_are_current(option, made):
    assert shell(f"python {ROOT}/docs/make_metrics.py {option}").stdout == (ROOT / made).read_text(), "run make docs"


@pytest.mark.parametrize(
    "install",
    [
        "pip wheel -q ./clone && pip install -q --target site sampkit-*.whl",
        "git -C clone init -q && git -C clone add . && git -C clone -c user.name=t -c user.email=t@t commit -qm t && "
        "pip install -q --target site git+file://$PWD/clone",
    ],
    ids=["wheel", "git"],
)
def test_it_runs_when_installed_elsewhere(clone, install):
    if not shutil.which(install.split()[0], path=ENV["PATH"]):
        pytest.skip("git is not installed")
    result = shell(
        f"set -e; {install}; mv clone/fixtures/data.csv .; rm -rf clone; export PYTHONPATH=site;"
        "site/bin/sampkit sample data.csv -n 3; python -c 'import sampkit; print(sampkit.__file__)'",
        **OFFLINE,
    )
    assert len(result.stdout.splitlines()) == 5 and "site/sampkit" in result.stdout, result.stderr
