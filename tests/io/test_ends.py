"""Rows at either end of a table that do not fit its columns."""

import re

import numpy as np
import pytest
from helpers import cells, put
from openpyxl import Workbook

ALL = "sample in.csv -p 100%"
PRICES = "".join(f"2020-0{month}-01,{100 + month}.5\n" for month in range(1, 4))


@pytest.mark.parametrize("pending", [1, 3])
def test_a_plausible_header_is_never_skipped(sk, pending):
    put(text := "Date,Payee,Amount,\n" + "Pending,A,6.40,\n" * pending + "2019-12-12,D,11.23,\n2019-12-11,E,18.89,CR\n")
    assert sk(ALL).out == text


def test_units_that_are_signs(sk, refused):
    put("id,amount,prob\n,$,-\n1,3.5,0.9\n2,4.5,0.2\n3,1.5,0.4\n")
    refused(ALL, "--units-rows 1")
    assert len(sk(f"{ALL} --units-rows 1").rows) == 3


def test_notes_are_counted_and_asked_about_again(sk, refused):
    put("Series,CPI\nUnits,Index\nFrequency,Monthly\nSource,Office\nBase,1982\n" + PRICES)
    for answer in ("", "--units-rows 3"):
        refused(f"{ALL} {answer}", "--units-rows 4")
    assert sk(f"{ALL} --units-rows 4").out == "Series,CPI\n" + PRICES


@pytest.mark.parametrize("above", ["Prices of oil\nIn dollars\n", "Prices,\nIn dollars,\n", "Source,EIA\nKey,RWTC\n"])
def test_dates_with_month_names_are_dates(sk, above):
    outcomes = []
    for day in ("2023-10-2{}", '"Oct 2{}, 2023"'):
        put(f"{above}Date,Oil\n" + "".join(f"{day.format(number)},85.4{number}\n" for number in range(5)))
        result = sk(ALL, status=(0, 2))
        outcomes.append((len(result.rows), re.findall(r"--\w+-rows \d", result.err)))
    assert outcomes[0] == outcomes[1] and (outcomes[0][0] == 5 or "--skip-rows 2" in outcomes[0][1])


@pytest.mark.parametrize(
    "last", ["Average,102.5\n", ",307.5\n", "Total,307.5\n\nSource: the office\n", "\nProvisional\n"]
)
def test_totals_and_notes_are_counted(sk, refused, last):
    put(f"Date,CPI\n{PRICES}{last}")
    option = f"--footer-rows {len(last.split(chr(10))) - last.split(chr(10)).count('')}"
    refused(ALL, option)
    assert sk(f"{ALL} {option}").out == f"Date,CPI\n{PRICES}"


def test_a_footer_is_asked_about_again(refused):
    put(f"Date,CPI\n{PRICES}Total,307.5\nSource: the office,\n")
    refused(f"{ALL} --footer-rows 1", "--footer-rows 2")


def test_a_total_without_a_label_in_a_workbook(sk, refused):
    book = Workbook()
    for row in [["name", "amount"], *([f"n{number}", number + 0.5] for number in range(300)), [None, 45_000]]:
        book.active.append(row)
    book.save("in.xlsx")
    refused("split in.xlsx", "--footer-rows 1")
    assert len(sk("split in.xlsx --footer-rows 1").rows) == 300


@pytest.mark.parametrize(
    "text",
    [
        "name,age\nAnn,unknown\nBob,30\nCy,unknown\nDi,41\n",
        "y,p\nyes,0.9\nno,0.2\n,0.3\n",
        "ticket,name\nA/5 211,Owen\n113,Lily\n373,Will\nPC 175,John\n330,Jim\n17,Bo\nW/C 66,Kay\n174,Tim\nSC 2,Al\n",
        "name,score\nAnn,1.5\nBob,2.5\nZed,\n",
    ],
)
def test_rows_with_gaps_or_markers_are_data(sk, text):
    put(text)
    assert sk(ALL).out == text


@pytest.mark.parametrize("seed", range(30))
def test_following_the_advice_gives_the_clean_table(sk, seed):
    random = np.random.default_rng(seed)
    columns = {"day": "2024-01-{:02}", "name": "n{}", "amount": "{}.25", "count": "{}"}
    names = ["amount", *random.permutation(["day", "name", "count"])[: random.integers(1, 4)]][
        :: random.choice([1, -1])
    ]
    clean = [names, *([columns[name].format(row % 28 + 1) for name in names] for row in range(random.integers(8, 400)))]

    def notes(most):
        return [[f"some {word} text"] * len(names) for word in random.choice(list("abcdef"), random.integers(most))]

    titles = [["A monthly report", *[""] * (len(names) - 1)]] * random.integers(3)
    put("".join(",".join(row) + "\n" for row in [*titles, names, *notes(6), *clean[1:], *notes(4)]))
    options = ""
    while advice := re.search(r"Add (--\w+-rows \d+)", (result := sk(f"{ALL} {options}", status=(0, 2))).err):
        options += f" {advice[1]}"
    assert cells(result.out) == clean


def test_a_list_of_files_has_no_header(sk, refused):
    put(text := "".join(f"img/{name}.png\n" for name in "abcd"), "list.txt")
    refused("split list.txt -O parts", "--lines")
    sk("split list.txt --lines --test 1 -O parts")
    assert sorted(sk("sample parts -p 100% --lines").out.split()) == text.split()
    sk("check parts --lines")
