"""Text files whose layout could be misread."""

import pytest
from helpers import cells, put

ALL = "sample in.csv -p 100%"


def test_rows_without_quoting_keep_their_bytes(sk):
    put(text := 'y\ttext\n1\t"Stop" she said\n0\tplain\n1\t"\n')
    assert sk(f"{ALL} --no-quotes").out == text
    assert sk("split in.csv --no-quotes --test 1 --method head").out.splitlines()[1] == '1\t"Stop" she said\ttrain'


@pytest.mark.parametrize("written", ['"""a"""\t{}\n"""b"" c"\t{}\n', '"a"\t{}\n"b" c\t{}\n', '"a"\t{}\n"b"\t{}\n'])
def test_extend_reads_earlier_splits_with_and_without_quoting(sk, written):
    put('k\n"a"\n"b" c\n"b"\n' + "".join(f"k{i}\n" for i in range(5)), "in.tsv")
    for parts in (["train", "test"], ["test", "train"]):
        put("k\tpart\n" + written.format(*parts), "old.tsv")
        rows = sk("split in.tsv --no-quotes --key k --extend old.tsv --to csv").rows
        assert [row["part"] for row in rows if row["k"] in ('"a"', '"b" c' if " c" in written else '"b"')] == parts


@pytest.mark.parametrize("rows_before", [0, 1000])
def test_a_quote_that_joins_whole_rows_is_not_believed(sk, refused, rows_before):
    put("id\ttext\ty\n" + "0\tx\ta\n" * rows_before + '1\t"opens\ta\n2\tmid\tb\n3\t12"\ta\n4\tend\tb\n')
    refused(ALL, f"line {rows_before + 2}", "--no-quotes")
    assert len(sk(f"{ALL} --no-quotes --to csv").rows) == rows_before + 4
    assert len(sk(f"{ALL} --quotes --to csv").rows) == rows_before + 2


@pytest.mark.parametrize(
    "above",
    [
        ",Response\n",
        "Response ID,Do you agree with the statement that was shown to you above?\n",
        'Response ID,Do you agree?\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n',
    ],
)
def test_the_further_headings_of_a_survey(sk, refused, above):
    put(f"id,Agree\n{above}101,Yes\n102,Yes\n103,No\n104,No\n")
    option = f"--units-rows {above.count(chr(10))}"
    refused("bootstrap in.csv --stat share:Agree=Yes", option)
    assert sk(f"bootstrap in.csv --stat share:Agree=Yes {option}").value("share:Agree=Yes") == 0.5


def test_columns_aligned_with_spaces(sk, refused):
    put("1.5  20 0\n2.5 130 1\n 3.5  40 0\n4.5\t50 1 \n")
    refused("split in.csv --test 1", "-d whitespace --no-header")
    expected = [["1.5", "20", "0"], ["2.5", "130", "1"], ["3.5", "40", "0"], ["4.5", "50", "1"]]
    assert cells(sk(f"{ALL} -d whitespace --no-header").out, "\t") == expected
    put('18.0   8   307.0\t"chevrolet malibu"\n15.0   8   350.0\t"buick 320"\n16.0   8   304.0\t"amc"\n')
    refused(ALL, "-d whitespace --no-header")
    assert cells(sk(f"{ALL} -d whitespace --no-header --to csv").out)[0] == ["18.0", "8", "307.0", "chevrolet malibu"]
    put('"x" "y"\n"1" 1.5 "a b"\n"2" 2.5 "c"\n')
    refused(ALL, "-d whitespace")
    assert sk(f"{ALL} -d whitespace").out == '\t"x"\t"y"\n"1"\t1.5\t"a b"\n"2"\t2.5\t"c"\n'


def test_a_name_among_its_own_values_is_no_name(sk, refused):
    put(text := "ham\tsee you\nspam\twin cash\nham\tok then\nspam\tfree prize\n")
    refused("split in.csv", "recurs", "--no-header")
    assert sk(f"{ALL} --no-header").out == sk(f"{ALL} --header").out == text


def test_a_footer_never_takes_a_row_of_data_unsaid(sk):
    put("d,v\n2020,1\n2021,2\n2022,3\n\nSource: office\n")
    for count in (1, 2):
        assert sk(f"{ALL} --footer-rows {count}").column("d") == ["2020", "2021", "2022"]
    result = sk(f"{ALL} --footer-rows 3")
    assert "like the data" in result.err and "2021,2" in result.err
    put("d,v\na,1\nb,2\nall,3\n\n")
    assert sk(f"{ALL} --footer-rows 1").column("d") == ["a", "b"]


@pytest.mark.parametrize("remark", ["# note\n", "# a, b\n", "#note\n"])
@pytest.mark.parametrize("count", [3, 50, 500])
def test_any_number_of_comments_above_the_header(sk, remark, count):
    put(remark * count + "year,ppm\n2020,413.4\n2021,415.1\n")
    for option in ("", "--comment '#'"):
        assert sk(f"bootstrap in.csv --stat mean:ppm {option}").value("mean:ppm") == pytest.approx(414.25)


@pytest.mark.parametrize("comment", ["# gap\n", "# gap, of a year\n", '  # a "quote\n'])
def test_a_comment_among_the_rows(sk, refused, comment):
    rows = "2020,x\n" * 300
    put(f'year,note\n{rows}{comment}2021,"two\n# lines"\n')
    refused(ALL, "line 302", "--comment")
    assert sk(f"{ALL} --comment '#'").out == f'year,note\n{rows}2021,"two\n# lines"\n'


@pytest.mark.parametrize(
    "text", ["#hex,name\n" + "".join(f"#{i:03x},c{i}\n" for i in range(30)), "x,y\n1,a\n#N/A,b\n3,c\n"]
)
def test_rows_that_start_with_a_hash_are_still_rows(sk, text):
    put(text)
    assert sk(ALL).out == text


def test_the_row_names_of_r(sk):
    put("x\ty\nr1\t1.5\ta\nr2\t2.5\tb\n")
    assert sk(ALL).out == "\tx\ty\nr1\t1.5\ta\nr2\t2.5\tb\n"
    assert sk("bootstrap in.csv --stat mean:x").value("mean:x") == 2


@pytest.mark.parametrize("separator", ",;")
def test_a_remark_above_rows_without_a_header_is_named(sk, refused, separator):
    put("|a remark\n" + (rows := f"1{separator}a\n2{separator}b\n"))
    refused(f"{ALL} --no-header", "line 1", "--skip-rows 1")
    assert sk(f"{ALL} --no-header --skip-rows 1").out == rows
