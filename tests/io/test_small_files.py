"""Runs of small files are read together, and each is still held to every rule."""

from pathlib import Path

import pytest
from helpers import put

HEADER = "name,amount,note\n"


def rows_of(number):
    return "".join(f'n{row},{row}.5,"a, b\nc"\n' for row in range(number * 5, number * 5 + 5))


def folder(odd=None, count=6):
    """The fourth file may be an odd one."""
    for number in range(count):
        put(odd if odd is not None and number == 3 else HEADER + rows_of(number), f"in/{number:03}.csv")
    put(HEADER + "".join(map(rows_of, range(count))), "whole.csv")


@pytest.mark.parametrize("command", ["split {} --test 0.3", "sample {} -n 100 --indices", "cv {} --key name"])
def test_they_give_the_rows_of_one_file(sk, command):
    folder(count=300)
    assert sk(command.format("in")).out == sk(command.format("whole.csv")).out


@pytest.mark.parametrize(
    "odd",
    [
        HEADER + rows_of(3).removesuffix("\n"),
        HEADER + rows_of(3).replace('"\n', '"\r\n'),
        HEADER + rows_of(3) + "\n\n",
        "Monthly report\n\n" + HEADER + rows_of(3),
        HEADER.upper() + rows_of(3),
        "name;amount;note\n" + rows_of(3).replace(',"', ';"').replace(",1", ";1"),
    ],
)
def test_one_that_is_written_differently_gives_the_same_rows(sk, odd):
    folder(odd)
    assert sk("split in").out == sk("split whole.csv").out


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (rows_of(3) + "Total,87.5,\n", "looks like totals"),
        (",kg,\n" + rows_of(3), "line 2: this looks like 1 row of units"),
        (rows_of(3) + "n,1\n", "line 12 has 2 fields"),
        (rows_of(3) + 'n,1,"open\n', "line 12: a quote is never closed"),
        (rows_of(3) + "n,much,x\n", 'line 12: column "amount" holds "much"'),
    ],
)
def test_a_fault_is_named_with_its_own_file_and_line(refused, rows, words):
    folder(HEADER + rows)
    refused("sample in -n 2 -w amount", "in/003.csv", words)


def test_a_quote_never_runs_on_into_the_next_file(refused):
    folder(HEADER + 'n,1,"open\n')
    put(HEADER + 'n,2,shut"\n', "in/004.csv")
    refused("split in", "in/003.csv", "never closed")


def test_each_keeps_its_folder_s_value_and_its_shard(sk):
    for number in range(6):
        put(HEADER + rows_of(number), f"in/site={number // 3}/{number}.csv")
    assert sk("sample in -p 100%").column("site", int) == [0] * 15 + [1] * 15
    sk("sample in -p 100% -o out --shards")
    assert len(list(Path("out").glob("part-*"))) == 6
