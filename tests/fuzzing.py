"""The readers and the rule grammars on generated input: the rows of Python's `csv` and `json`, or a clean refusal.

python fuzzing.py [SECONDS] runs new cases until the time is up. A failure names its seed, which repeats it.
"""

import csv
import faulthandler
import io
import itertools
import json
import operator
import os
import random
import resource
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import polars as pl

import sampkit

MOST_SECONDS, MOST_MEGABYTES = 20, 1000  # These hold for each case.


def mutated(generator, text, alphabet):
    for _ in range(generator.choice([0, 0, 1, 1, 2, 5])):
        place = generator.randrange(len(text) + 1)
        text = text[:place] + generator.choice(["", *alphabet]) + text[place + generator.randrange(2) :]
    return text


def copied(content, name, **options):
    """The text that sampkit writes of all rows, or None if it refuses."""
    Path(name).write_bytes(content.encode(errors="surrogateescape"))
    try:
        sampkit.sample(name, p=1, output="out", **options)
    except sampkit.Error:
        return None
    return Path("out").read_bytes().decode()


def of_csv(generator):
    delimiter, width = generator.choice(",;\t|"), generator.randint(2, 4)
    alphabet = [*"ab1 é#'\"\n\r", '""', "\r\n", delimiter, delimiter]
    rows = [
        ["".join(generator.choices(alphabet, k=generator.randrange(5))) for _ in range(width)]
        for _ in range(generator.randrange(1, 40))
    ]
    csv.writer(body := io.StringIO(), delimiter=delimiter, quoting=generator.randrange(2)).writerows(rows)
    text = (
        delimiter.join(f"c{column}" for column in range(width))
        + "\n"
        + mutated(generator, body.getvalue(), [*alphabet, "\0", "\udcff"])
    )
    layout = {"delimiter": delimiter, "header": True, "quotes": True, "units_rows": 0, "footer_rows": 0}
    to = generator.choice(["csv", "tsv"])
    ours = copied(text, "in.csv", to=to, **layout)
    copied(text.partition("\n")[2], "in.csv")  # Whatever layout it takes this for, it must not crash.
    try:
        theirs = [
            row
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
            if "".join(row).strip(" \t")
        ]
    except csv.Error:
        theirs = None
    if ours is None:
        is_sound = theirs and len(theirs) > 1 and {len(row) for row in theirs} == {width}
        assert not is_sound or any(mark in text for mark in "\0\udcff#"), text
        return
    if not ours.startswith("c0"):  # Rows that all have one more cell have names, as R writes them.
        theirs, width = [["", *theirs[0]], *theirs[1:]], width + 1
    assert theirs and not any("".join(row[width:]).strip() for row in theirs), text
    found = list(csv.reader(io.StringIO(ours, newline=""), delimiter="," if to == "csv" else "\t"))
    assert found == [row[:width] for row in theirs], text


def json_value(generator, depth=0):
    kind = generator.randrange(8 if depth < 3 else 6)
    if kind == 6:
        return [json_value(generator, depth + 1) for _ in range(generator.randrange(3))]
    if kind == 7:
        return {
            generator.choice(["a", "b", 'q"', "é"]): json_value(generator, depth + 1)
            for _ in range(generator.randrange(3))
        }
    text = "".join(generator.choices('ab"\\{}[]:,é\n\ud83d', k=3))
    return [
        None,
        generator.random() < 0.5,
        generator.randrange(-9, 10 ** generator.randrange(1, 22)),
        generator.random(),
        text,
        "x",
    ][kind]


def of_json_lines(generator):
    makers = [lambda: json_value(generator), lambda: generator.randrange(9), lambda: f"s{generator.randrange(9)}"]
    keys = {key: generator.choice(makers) for key in "kab"}
    rows = [
        {"id": row, **{key: make() for key, make in keys.items() if generator.random() < 0.9}}
        for row in range(generator.randrange(2, 60))
    ]
    lines = "".join(json.dumps(row, separators=generator.choice([None, (",", ":")])) + "\n" for row in rows)
    text = lines[:8] + mutated(generator, lines[8:], [*'{}[]",:\\ \n\t0-e.', "null", "NaN", "\udcff", "\x01"])
    try:
        theirs = [
            json.loads(line) for line in text.encode(errors="surrogateescape").decode().split("\n") if line.strip()
        ]
    except ValueError:
        theirs = None
    is_sound = theirs is not None and all(isinstance(row, dict) for row in theirs)
    ours = copied(text, "in.jsonl", to="jsonl")
    assert (ours is not None) == is_sound or text.count("\n") < 2 or '{"id":' not in text[:8], text
    if ours is None or not is_sound:
        return
    assert json.dumps(list(map(json.loads, ours.split("\n")[:-1]))) == json.dumps(theirs), text
    frame = sampkit.sample("in.jsonl", p=1, keep=["id", "k"] if any("k" in row for row in theirs) else None)
    if all(type(row.get("id")) is int and abs(row["id"]) < 10**15 for row in theirs):
        assert frame["id"].to_list() == [row["id"] for row in theirs], text
    for options in ({"to": "csv"}, {"strata": "k", "to": "jsonl"}, {"strata": "a.0", "to": "jsonl", "keep": "b"}):
        copied(text, "in.jsonl", **options)


TABLE = pl.DataFrame(
    {"x": range(12), "y": [0, 1, 1] * 4, "g": list("abc") * 4, "day": [f"2024-01-{day + 10}" for day in range(12)]}
)
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
WORDS = [
    *"xyg<>=!,.:/%[]@*& -'019\0é",
    "day",
    "accuracy",
    "recall",
    ".lower",
    "cuts=",
    "week",
    "1e999",
    "nan",
    "2024-01-15",
    "7d",
]


def of_rules(generator):
    sign, limit = generator.choice(list(SIGNS)), generator.randrange(1, 11)
    kept = sampkit.sample(TABLE, p=1, where=f"x{sign}{limit}")["x"].to_list()
    assert kept == [each for each in range(12) if SIGNS[sign](each, limit)]
    report = sampkit.score(TABLE, truth="y", pred="y", require=f"prevalence{sign}{limit / 10}")
    assert report.passed == SIGNS[sign](2 / 3, limit / 10)
    calls = [
        (sampkit.sample, {"p": 1}, "where", ["x>=3", "g=a,b", "day<2024-01-15", "day:week=2024-W02"]),
        (sampkit.split, {}, "strata", ["x:3", "x:cuts=2/5", "day:week", "day:day:%Y-%m-%d", "g.0", "@2"]),
        (sampkit.sample, {"p": 1}, "keep", ["!x", "*,!g"]),
        (sampkit.score, {"truth": "y", "pred": "y"}, "require", ["recall[y]>=90%", "accuracy.lower>0.5"]),
        (sampkit.score, {"truth": "y", "prob": "x"}, "threshold", ["cost:1,5", "recall>=0.9", "selection_rate<=10%"]),
        (sampkit.score, {"truth": "y", "prob": "x"}, "metrics", ["lift@10%", "recall@fpr=1%", "precision@5", "f2"]),
        (sampkit.bootstrap, {"resamples": 10}, "stat", ["q0.9:x", "share:g=a", "ratio:x/y"]),
        (sampkit.split, {"time": "day"}, "gap", ["1d", "2w"]),
    ]
    function, keywords, keyword, examples = generator.choice(calls)
    with suppress(sampkit.Error):
        function(TABLE, **keywords, **{keyword: mutated(generator, generator.choice(examples), WORDS)})


TARGETS = (of_csv, of_json_lines, of_rules)


def run_case(target, seed):
    generator = random.Random(seed)
    os.environ["SAMPKIT_BLOCK_BYTES"] = str(generator.choice([7, 40, 300, 1 << 22]))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sampkit.DataWarning)
            target(generator)
    except BaseException as failure:
        failure.add_note(f"in {target.__name__}, with the seed {seed}")
        raise
    finally:
        del os.environ["SAMPKIT_BLOCK_BYTES"]


def main(seconds):
    deadline, first = time.monotonic() + seconds, random.randrange(10**9)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first)):
            faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
            run_case(TARGETS[seed % len(TARGETS)], seed)
            assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < MOST_MEGABYTES * 1024, seed
    print(f"{seed - first:,} cases passed, from the seed {first}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 600)
