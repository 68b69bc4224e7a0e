from datetime import datetime, timedelta

import pytest
from helpers import put, table

DAYS = [datetime(2023, 12, 20, 15, 30) + timedelta(days=day) for day in (30, 1, 14, 2, 45, 9)]
SPELLINGS = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%-m/%-d/%y", "%d %b %Y", "%d-%b-%y",
    "%B %-d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%M:%S.250Z", "%m/%d/%Y %I:%M %p", " %Y-%m-%d %H:%M ",
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_date_spellings(sk, spelling):
    table(t=[day.strftime(spelling) for day in DAYS], name=list("abcdef"))
    result = sk("split in.csv --time t --test 2 --gap 16d")
    assert [(row["name"], row["part"]) for row in result.rows] == [
        ("a", "test"), ("b", "train"), ("d", "train"), ("e", "test"), ("f", "train"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-01T12:00:00+05:30", "2024-01-01T07:00Z", "2024-01-01 03:00:00-0500"],
        ["1/1/2024 12:15 AM", "1/1/2024 11:00 am", "1/1/2024 12:05 PM"],
        ["2023-Q4", "2024Q1", "2024 Q2"],
        ["Nov 2023", "December 2023", "Jan 2024"],
        ["1700000000000000001", "1700000000000000002", "1700000000000000003"],
        ["9", " 1e1", "10.5"],
        ["Q3-92", "Q4-92", "Q1-03"],
        ["92Q3", "4Q92", "Q1 '03"],
        ["Nov-99", "Dec-99", "Jan-00"],
        ["Nov-23", "Dec-23", "Jan-24"],
        ["1992M09", "1992M10", "1993M01"],
        ["20240131T101500Z", "20240131T1016Z", "20240131T111600+0030"],
        ["2024-W05-3", "2024W054", "2024-W06"],
        ["2024-031", "2024-02-01", "2024-100"],
        ["2024-01-31T09", "2024-01-31T10", "2024-01-31T10:01"],
    ],
)
def test_times_compare_by_value(sk, times):
    table(t=times[::-1])
    assert sk("split in.csv --time t --valid 1 --test 1").column("part") == ["test", "valid", "train"]


def test_ambiguous_dates(sk, refused):
    table(t=["01/02/2024", "02/01/2024", "01/01/2024"])
    refused("split in.csv --time t", "day-first", "--time-format")
    assert sk("split in.csv --time t --time-format %d/%m/%Y --only test").column("t") == ["01/02/2024"]
    assert sk("split in.csv --time t --time-format %m/%d/%Y --only test").column("t") == ["02/01/2024"]
    refused("split in.csv --time t --time-format %Y-%m-%d", "line", "does not fit")


@pytest.mark.parametrize(
    ("times", "word"),
    [
        (["2024-01-01", "soon", "2024-01-03"], "not a date"),
        (["2024-01-01", "2024-02-30", "2024-01-03"], "not a date"),
        (["2024-01-01T00:00Z", "2024-01-02T00:00", "2024-01-03T00:00Z"], "time zone"),
        (["2024-01-01", "NA", "2024-01-03"], "--drop-missing"),
    ],
)
def test_bad_times(refused, times, word):
    table(t=times)
    refused("split in.csv --time t", "line 3", word)


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [("0,91", "--decimal-comma"), ("1,234.5", "thousands"), ("12 kg", "units"), ("50%", "percent"), ("oops", "--na")],
)
@pytest.mark.parametrize(
    "command", ["score in.csv --truth y --pred p", "score in.csv --truth p --pred y", "bootstrap in.csv --stat mean:p"]
)
def test_cells_that_are_not_numbers(refused, command, cell, remedy):
    table(y=[1.5, 2, 3, 4], p=[1, 2.5, cell, 3])
    refused(f"{command} -o out.csv", "line 4", cell, remedy)


def test_padded_numbers_exponents_and_decimal_commas(sk, refused):
    table(y=[" 1.5 ", "2e0", "+3"], p=["1", "\u22122", ".5E1"])
    assert sk("score in.csv --truth y --pred p").value("mae") == pytest.approx(6.5 / 3)
    put("y;p\n1,5;1\n2;-2\n3;5,0\n")
    refused("score in.csv --truth y --pred p", "--decimal-comma")
    assert sk("score in.csv --truth y --pred p --decimal-comma").value("mae") == pytest.approx(6.5 / 3)
    put("y;p\n1.234;1\n2,5;2\n")
    refused("score in.csv --truth y --pred p --decimal-comma --task regression", "1.234", "thousands")


def test_label_rules(sk):
    table(g=["7", "7.0", " 7 ", "007", "é", "e\u0301", "TRUE", "true", "a", "A"])
    folds = sk("cv in.csv --method loo --group g").column("fold")
    assert [folds.index(fold) for fold in folds] == [0, 0, 0, 3, 4, 4, 6, 6, 8, 9]


def test_missing_values(sk, refused):
    table(i=range(8), g=["a", "", "b", "N/A", "c", "null", "?", "d"])
    refused("split in.csv --group g", "line 3", "3 rows", "--drop-missing")
    result = sk("split in.csv --group g --drop-missing --indices")
    assert result.column("row", int) == [0, 2, 4, 6, 7] and "dropped 3 rows" in result.err
    assert sk("split in.csv --key g --test 0.5 --drop-missing --na '?'").column("i", int) == [0, 2, 3, 4, 5, 7]
    table(y=[1, 2, -999], p=[1, 3, 5])
    assert sk("score in.csv --truth y --pred p --metrics mae --na -999 --drop-missing").value("mae") == 0.5


def test_one_class_typed_in_two_ways(sk, refused):
    table(y=["Yes", "yes", "No"], p=[0.9, 0.8, 0.1])
    command = "score in.csv --truth y --prob p --positive Yes"
    refused(command, "letter case", "--label-case")
    assert sk(f"{command} --label-case ignore").value("tp") == 2
    assert sk(f"{command} --label-case keep").value("tp") == 1
    table(y=["Yes", "Yes.", "No"], p=[0.9, 0.8, 0.1])
    refused(command, "full stop")


def test_digits_that_may_be_dates(sk, refused):
    table(t=["01022024", "31122023", "15012024"])
    refused("split in.csv --time t", "--time-format")
    assert sk("split in.csv --time t --time-format %d%m%Y --only test").column("t") == ["01022024"]
    assert sk("split in.csv --time t --time-format number --only test").column("t") == ["31122023"]


def test_two_digit_years(sk):
    table(t=["12/31/69", "12/31/70", "12/31/99"])
    assert sk("split in.csv --time t --valid 1 --test 1").column("part") == ["test", "train", "valid"]


def test_a_thousands_point_is_never_a_decimal_point(refused):
    put("y;p\n1500;1.234\n2500,5;2.500\n")
    refused("score in.csv --truth y --pred p --decimal-comma", "1.234", "thousands")


def test_labels_that_resemble_numbers(sk, refused):
    table(band=[f"({i}.5, {i + 1}.5]" for i in range(30)] * 2, code=[*(f"{i}.01" for i in range(59)), "V45.8"])
    assert sk("split in.csv --strata band,code").count("part")["test"] == 12
    assert sk("score in.csv --truth band --pred band").value("accuracy") == 1
    table(price=[f"{i},5" for i in range(30)], name=["x"] * 30)
    refused("split in.csv --strata price", "--decimal-comma")


@pytest.mark.parametrize("column", ["y", "p"])
def test_a_full_stop_among_class_codes_is_no_class(sk, refused, column):
    table(**{"y": [1, 0, 1, 1, 0], "p": [1, 0, 1, 1, 0], column: [1, 0, ".", 1, 0]})
    refused("score in.csv --truth y --pred p", "line 4", "--na")
    assert sk("score in.csv --truth y --pred p --na . --drop-missing").value("accuracy") == 1


@pytest.mark.parametrize("marker", ["-200", "-200.0", "-2e2"])
def test_a_numeric_marker_matches_by_value(sk, marker):
    table(x=["10.0", "20.0", "-200.00", "30.0"])
    assert sk(f"bootstrap in.csv --stat mean:x --na {marker} --drop-missing").value("mean:x") == 20
    assert len(sk(f"split in.csv --group x --na {marker} --drop-missing").rows) == 3


def test_a_refusal_names_the_first_bad_time(refused):
    table(t=["2024-01-01", "soon", "later", "2024-01-03"])
    refused("split in.csv --time t", "line 3", "soon")


@pytest.mark.parametrize(
    ("times", "word"), [(["Jan 12", "Feb 11"], "a day or a year"), (["Q4-69", "Q1-70"], "in full")]
)
def test_two_digits_that_may_not_be_a_recent_year(refused, times, word):
    table(t=times)
    refused("split in.csv --time t", word)


@pytest.mark.parametrize(
    ("pattern", "times"),
    [
        ("%Y-%m-%d %H:%M:%S.%f", ["2024-01-01 00:00:01.100", "2024-01-01 00:00:01.11", "2024-01-01 00:00:01.9"]),
        ("%M:%S,%f", ["00:01,100", "00:01,11", "00:01,9"]),
        ("%d/%m/%y", ["01/01/69", "01/01/99", "01/01/68"]),
        ("%Y-%m-%d %H", ["2024-01-01 09", "2024-01-01 10", "2024-01-02 01"]),
        ("%Y-%m-%d %H:%M %Z", ["2024-01-01 09:00 UTC", "2024-01-01 10:00 UTC", "2024-01-02 01:00 UTC"]),
    ],
)
def test_a_pattern_has_pythons_meaning(sk, pattern, times):
    assert sorted(times, key=lambda time: datetime.strptime(time, pattern)) == times
    table(t=times[::-1], x=list("abc"))
    result = sk(f"split in.csv --time t --valid 1 --test 1 --time-format '{pattern}'")
    assert result.column("part") == ["test", "valid", "train"]


def test_a_pattern_that_python_would_not_take_stops(refused):
    table(t=["2024-11-03 01:30 EDT", "2024-11-03 01:10 EST"])
    refused("split in.csv --time t --time-format '%Y-%m-%d %H:%M %Z'", "%z")
    table(t=["31/01/99", "31/01/01"])
    refused("split in.csv --time t --time-format %d/%m/%Y", "line 2", "does not fit")


def test_slices_that_differ_only_in_case_are_pointed_out(sk):
    table(x=[1, 2, 3], site=["North", "north", "south"])
    assert "letter case" in sk("bootstrap in.csv --stat mean:x --by site").err
    assert sk("bootstrap in.csv --stat mean:x --by site --label-case ignore").value("mean:x", site="north") == 1.5
