"""Delimited text with every ordinary irregularity at once, against Python's csv module."""

import csv
import io
import random
from pathlib import Path

import pytest

import sampkit

pytestmark = pytest.mark.filterwarnings("ignore::sampkit.DataWarning")
PLAIN = ["a", "b c", "é", "", "!", 'a 5" disk', 'say ""hi"" now', 'x"', "it's #1"]
QUOTED = [
    '"x\n#y"',
    '"a,b"',
    '"x\ny"',
    '"x\r\n# y"',
    '""',
    '"say ""hi"""',
    '""""',
    '"a, ""b"", c"',
    '"\n\n"',
    '" a"',
    '"x\ry,"',
]


def untidy(seed):
    """The text of a file, its rows, and the keywords that it needs."""
    chance = random.Random(seed)
    joint, padding = chance.choice([",", ",", ", ", ",   "]), chance.choice(["", "", ",", ",,"])
    ends, has_comments = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]]), chance.random() < 0.5
    header = joint.join(["id", "one", "two"])
    others = [
        "",
        "  ",
        ",,",
        header + padding,
        joint.join(['"id"', "one", '"two"']),
        *(['# a "remark', '  # "a", b'] if has_comments else []),
    ]
    lines, rows = [header + padding], []
    for number in range(230):
        cells = chance.choices(PLAIN + QUOTED, k=2) if 205 < number < 229 else ["a", "b"]
        line = joint.join([str(number), *cells])
        rows.append(next(csv.reader([line], skipinitialspace=True, strict=True)))
        lines += [line + padding, *chance.choices(others, k=chance.choice([0, 0, 1, 2]) * (205 < number < 228))]
    text = "".join(line + chance.choice(ends) for line in lines)
    return text.rstrip() if seed % 3 else text, rows, {"comment": "#"} if has_comments else {}


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(each, marks=pytest.mark.slow) for each in range(8, 40))])
def test_rows_are_those_of_the_csv_module_and_bytes_do_not_depend_on_blocks(seed, monkeypatch):
    text, rows, keywords = untidy(seed)
    Path("in.csv").write_bytes(text.encode())
    written = set()
    for size in (1 << 20, 97 + seed):
        monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(size))
        sampkit.sample("in.csv", p="100%", output="out.csv", **keywords)
        written.add(Path("out.csv").read_bytes().decode())
    (found,) = written
    assert list(csv.reader(io.StringIO(found, newline=""), strict=True))[1:] == rows
    read = sampkit.sample("in.csv", p="100%", na="", **keywords)
    assert [[str(cell) if cell is not None else "" for cell in row] for row in read.rows()] == rows


def test_rows_that_start_like_a_header_of_numbers_are_not_read_one_by_one(monkeypatch):
    monkeypatch.delattr("sampkit.io.formats.csv.grammar.Grammar.check")
    Path("in.csv").write_text("0,1,2\n" + "0.5,1.5,2.5\n0,1,7\n" * 50)
    assert sampkit.sample("in.csv", p="100%", header=True).height == 100


def test_doubled_quotes_are_one_only_inside_a_quoted_cell():
    Path("in.csv").write_text('id,k\n1,5""\n2,"5"""\n3,"a"\n4,5"\n')
    assert sampkit.sample("in.csv", p=1.0, where='k=5"')["id"].to_list() == [2, 4]
