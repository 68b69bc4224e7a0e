import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import feather

from sampkit.cli.commands import COMMANDS
from sampkit.core.draws import Draws

ROOT = Path(__file__).resolve().parent.parent
ATTRITION = ROOT / "fixtures/attrition.csv"
DATA, PREDS = ROOT / "fixtures/data.csv", ROOT / "fixtures/preds.csv"
ENV = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
ENV.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile the package again


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def records(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def read(path):
    return records(Path(path).read_bytes().decode())


def put(content, name="in.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def table(name="in.csv", /, **columns):
    text = io.StringIO()
    lists = [column.tolist() if hasattr(column, "tolist") else column for column in columns.values()]
    csv.writer(text, lineterminator="\n").writerows([columns, *zip(*lists, strict=True)])
    return put(text.getvalue(), name)


def write_as(name, rows):
    """An Arrow table as another tool would save it in the format that the name asks for."""
    ending, values = Path(name).suffix, rows.to_pylist()
    out_of_core = [
        [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()] for row in values
    ]
    if ending == ".parquet":
        pq.write_table(rows, name)
    elif ending == ".arrow":
        feather.write_feather(rows, name)
    elif ending == ".jsonl":
        put("".join(json.dumps(row, default=str) + "\n" for row in values), name)
    elif ending == ".xlsx":
        from openpyxl import Workbook

        book = Workbook()
        for row in [rows.column_names, *out_of_core]:
            book.active.append([str(cell) if getattr(cell, "tzinfo", None) else cell for cell in row])
        book.save(name)
    else:
        table(name, **dict(zip(rows.column_names, zip(*out_of_core))))
    return name


def shell(script, **env):
    """The installed command in a process of its own, for pipes, signals and the environment."""
    return subprocess.run(
        ["bash", "-c", script],
        capture_output=True,
        text=True,
        env={**ENV, **env},
        stdin=subprocess.DEVNULL,
        timeout=500,  # This only ends a hang.
    )


def files():
    return sorted(str(path) for path in Path().rglob("*"))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@dataclass
class Result:
    out: str
    err: str

    @property
    def rows(self):
        return records(self.out)

    def column(self, name, kind=str):
        return [kind(row[name]) for row in self.rows]

    def count(self, *names):
        return Counter(row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in self.rows)

    def figure(self, metric, **where):
        (row,) = (
            r for r in self.rows if r["metric"] == metric and all(r[k.rstrip("_")] == v for k, v in where.items())
        )
        numbers = {name: float(row[name]) if row[name] else None for name in ("value", "se", "lower", "upper")}
        return {**row, **numbers}

    def value(self, metric, **where):
        return self.figure(metric, **where)["value"]


def keywords_of(line):
    """A command line without files, as the function's name and its keywords in Python's own values."""
    name, *words = shlex.split(line)
    flags = {spelling: flag for flag in COMMANDS[name].flags().values() for spelling in flag.names}
    keywords = {}
    while words:
        flag = flags[words.pop(0)]
        value = True if flag.is_switch else words.pop(0)
        if flag.repeated:
            value = [*keywords.get(flag.keyword, []), *(value.split(",") if flag.metavar == "COLS" else [value])]
        elif not flag.is_switch and re.fullmatch(r"[\d.]+", value):
            value = float(value) if "." in value else int(value)
        keywords[flag.keyword] = value
    return name, keywords


def on_a_full_disk(script):
    """No file may pass 4 KB. Python would cache its bytecode cut short too, and so break every later test."""
    return shell(f"ulimit -f 4; {script}", PYTHONDONTWRITEBYTECODE="1")


def corpus_with_copies(seed=0, count=600, template=""):
    """Synthetic texts, a third of which are edited copies, excerpts or collages of earlier ones."""
    numbers, texts = iter(Draws(f"corpus {seed}").below(10**6, 0, 200 * count).tolist()), []
    for row in range(count):
        words, kind = [f"w{next(numbers) % 3000}" for _ in range(20 + next(numbers) % 40)], next(numbers) % 12
        if row > 10 and kind < 4:
            one, other = (texts[next(numbers) % row].split() for _ in range(2))
            edited = [word.upper() + "," for word in one[:-3]] + words[:3]
            words = [edited, one[2:14], one[:15] + other[-15:], one[3:7]][kind] or words
        texts.append(" ".join(words))
    return [template + text for text in texts]
