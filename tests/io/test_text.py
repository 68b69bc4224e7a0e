import csv
import gzip
import io
import os

import pyarrow as pa
import pytest
from helpers import cells, put, shell, table
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sampkit.io.formats.csv.grammar import Grammar

ALL = "sample in.csv -p 100%"
CLEAN = "id,name,score\n1,Ann,0.5\n2,Zoë,1.5\n3,Bob,2\n4,Eve,7\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "mixed ends": CLEAN.replace("\n", "\r\n", 2),
    "no final newline": CLEAN.rstrip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", ", "),
    "spaces and quotes": CLEAN.replace(",", ", ").replace(" Ann", '"Ann"').replace("Bob", '"Bob"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing on rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing on header": HEADER.replace("\n", ",\n") + BODY,
    "empty rows": "\n" + CLEAN.replace("0.5\n", "0.5\n\n,,\n   \n") + ",,\n\n",
    "title": "Scores\n" + CLEAN,
    "titles with commas": "Scores, final\nExported 2024-01-02, by admin, version 3, draft\n\n" + CLEAN,
    "padded titles": "Scores,,\nExported:,2024-01-02,\n,,\n" + CLEAN,
    "title over semicolons": "Scores, 2024\n" + CLEAN.replace(",", ";"),
    "field and value": "Date:,2024-03-01,noon\n" + CLEAN,
    "comments": "# made by a tool\n# a, b, c\n" + CLEAN,
    "two files joined": HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_result_as_the_clean_file(sk, form):
    command = "split in.csv --test 2 --strata score --to csv"
    put(CLEAN)
    expected = cells(sk(command).out)
    put(FORMS[form])
    assert cells(sk(command).out) == expected


@pytest.mark.parametrize("to", ["out.csv", "out.tsv", "out.csv.gz", "out.CSV.ZST", "out.parquet"])
def test_cells_and_names_are_unchanged(sk, to):
    text = "a,a,,d,e,f\n00501,12345678901234567891,1.10,NA,TRUE,#x\n7,1,2,3, padded ,y\n"
    put(text)
    sk(f"{ALL} -o {to}")
    assert sk(f"sample {to} -p 100% --to csv").out == text


def test_empty_rows_are_counted_and_keep_pandas_numbers(sk):
    put("a,b,c\n1,2,3\n\n,,\n4,5,6\n\n")
    result = sk(f"{ALL} --indices")
    assert result.column("row", int) == [0, 2] and "skipped 3 empty rows" in result.err


def test_a_bare_quote_is_text(sk):
    items = ['5" nail' if i in (10, 70_000) else "x" for i in range(100_000)]
    put("k,item\n" + "".join(f"{i % 2},{item}\n" for i, item in enumerate(items)))
    assert sk("split in.csv --strata k").column("item") == items


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_quoted_crlf_at_every_block_edge(sk, monkeypatch, end):
    put(end.join(["a,b", "1,x", '2,"p\r\nq"', '3,"r""\n"', "4,y", ""]))
    for size in range(1, 36):
        monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(size))
        assert sk(ALL).out == 'a,b\n1,x\n2,"p\r\nq"\n3,"r""\n"\n4,y\n'


@pytest.mark.parametrize(
    "command", ["split in.csv --strata y", "score in.csv --truth y --prob p", "sample in.csv -n 1"]
)
@pytest.mark.parametrize("row", ["1,0.5", "1,0.5,x,y", "1,0.5,x,", '1,0.5,"x', '1,0.5,"x"y', '1,0.5,"say "hi" ok"'])
def test_a_broken_row_is_named_by_its_line(refused, monkeypatch, command, row):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "500")
    put('y,p,note\n0,0.1,"two\nlines"\n' + "0,0.1,a\n1,0.9,b\n" * 150 + row + "\n0,0.2,c\n")
    refused(f"{command} -o out.csv", "line 304")


def test_names_and_paths_are_literal(sk):
    put("x^2,*,^a.*$,[/b],abc\n1,p,q,r,s\n2,p,q,r,s\n", "d[1].csv")
    put("other\n1\n", "d1.csv")
    for name in ("x^2", "*", "^a.*$", "[/b]"):
        assert sk(f"sample 'd[1].csv' -n 2 --strata '{name}'").column("x^2") == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("cp1252"), ["line 3", "--encoding"]),
        (CLEAN.encode("utf-16"), ["--encoding utf-16"]),
        (CLEAN.encode("utf-16-le"), ["--encoding utf-16"]),
        (CLEAN + "Total,,11\n", ["totals", "--footer-rows"]),
        (CLEAN + "Subtotal,,11\n5,Al,1\nTotal,,12\n", ["totals"]),
        (CLEAN + "Sum,,11\n", ["totals"]),
        (CLEAN + "Total score,,11\n", ["totals"]),
        ("Report,for,2024\n" + CLEAN, ["--skip-rows 1"]),
        ("Full name,,\nAnn Lee,London,UK\nBob Ray,Paris,FR\n", ["--skip-rows 0"]),
        (HEADER + ",,C\n" + BODY, ["--units-rows"]),
        ('text\tlabel\n"Great" film\t1\n', ["line 2", "--no-quotes"]),
        (HEADER + ",,(kg)\n" + BODY, ["line 2", "--units-rows"]),
        (HEADER + "-,,-\n" + BODY, ["line 2", "--units-rows"]),
        (BODY, ["looks like data", "--no-header"]),
        ("id,name\n" + BODY, ["line 2 has 3 fields"]),
        ("full name\nSmith, John\nDoe, Jane\n", ["--skip-rows"]),
        (b"PK\x03\x04rest", ["xlsx"]),
        ("", ["empty"]),
        ("\n\n", ["empty"]),
        (HEADER, ["no rows"]),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], ["cut short"]),
        (b"PAR1\x15\x00broken", ["Parquet"]),
        (",".join(f"c{i}" for i in range(100_001)) + "\n", ["limit is 100,000"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_message_names_the_cause(refused, content, words):
    put(content)
    refused(f"{ALL} -o out.csv", *words)


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (CLEAN.encode("cp1252"), "--encoding cp1252"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN + "Total,,11\n\nExported today\n,,\n", "--footer-rows 2"),
        (HEADER + ",,(kg)\n" + BODY, "--units-rows 1"),
        ('a,b,c\n"1\n' + CLEAN, "--skip-rows 2"),
        (CLEAN.replace(",", " "), "-d ' '"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[0] == "-" else "",
)
def test_the_named_option_gives_the_clean_result(sk, content, option):
    put(content)
    assert sk(f"{ALL} --to csv {option}").out == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "tags\na|b\nc|d\ne|f\n",
        "tags\na;b;c\nd;e;f\n",
        'one\n1\n""\n3\n',
        ",value\n0,5\n1,6\n",
        "0,1,2\n5.5,6,7\n8,9,1\n",
        "country,2019,2020\nA,1,2\nB,3,4\n",
        "a,b,c\nonly,,\nx,1,2\ny,3,4\n",
        "a,b,\n" + "1,2,\n" * 300 + "3,4,late\n",
        "x,y\nx,y\na,b\n",
        'a,b\n"",1\n,2\n',
    ],
)
def test_unusual_but_clean_files_pass_untouched(sk, text):
    put(text)
    assert sk(ALL).out == text


@pytest.mark.parametrize("table", ["name;city\nAnn;Rome\nBob;Oslo\n", "value\n1\n2\n"])
@pytest.mark.parametrize("title", ["Report\n", "Staff\n\n", "All our people\n", "# staff\n"])
def test_titles_above_text_or_one_column(sk, title, table):
    put(title + table)
    assert sk(ALL).out == table


def test_quotes_as_plain_text(sk):
    put('text\tlabel\n"Great" film\t1\n"bad\t0\n"so so"\t0\n')
    assert sk(f"{ALL} --no-quotes --to csv").column("text") == ['"Great" film', '"bad', '"so so"']


def test_no_header(sk):
    put(BODY)
    assert sk(f"{ALL} --no-header --strata 2").out == sk(f"{ALL} --no-header --strata column_2").out == BODY


def test_a_cell_of_several_megabytes(sk):
    put(text := f'a,b\n1,"{"long, " * 1_000_000}"\n2,x\n')
    assert sk(ALL).out == text


def test_an_unclosed_quote_stops_at_the_row_limit(refused):
    put('a,b\n1,"x\n' + ("2," + "y" * 1000 + "\n") * 40_000)
    refused(ALL, "line 2", "32 MB")


@pytest.mark.parametrize("form", ["semicolons", "BOM", "CRLF", "no final newline", "all quoted", "title", "gzip"])
def test_no_row_of_a_sound_file_is_read_on_its_own(sk, monkeypatch, form):
    monkeypatch.delattr(Grammar, "check")
    put(FORMS[form])
    assert len(cells(sk(ALL).out)) == 5


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.integers(1, 3).flatmap(
        lambda width: st.lists(
            st.lists(st.text('ab é,;|\t"\n\r#', max_size=5), min_size=width, max_size=width),
            min_size=1,
            max_size=12,
        )
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block=st.integers(1, 120),
)
def test_generated_tables_come_through_cell_for_cell(sk, monkeypatch, rows, delimiter, quoting, end, block):
    rows = [["id", *(f"c{i}" for i in range(len(rows[0])))], *([str(i), *row] for i, row in enumerate(rows))]
    lines = []
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + end)
    put("".join(lines))
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(block))
    assert cells(sk(f"{ALL} --units-rows 0 --quotes").out, delimiter) == rows
    assert cells(sk(f"{ALL} --units-rows 0 --quotes --to csv").out) == rows
    assert cells(sk(f"{ALL} --units-rows 0 --quotes --to tsv").out, "\t") == rows


def test_several_files_and_folders(sk, refused):
    put(HEADER + "".join(ROWS[:2]), "d/1.CSV")
    put((HEADER + "".join(ROWS[2:])).replace(",", ";"), "d/2.csv")
    put("", "d/_SUCCESS")
    assert sk("sample d -p 100%").out == sk("sample d/1.CSV d/2.csv -p 100%").out == CLEAN
    put("id,name,points\n5,Al,1\n", "d/3.csv")
    refused("sample d -n 1", "different columns", "points")


def test_column_names(sk, refused):
    table(**{" Churn ": [1, 0], "a": [1, 2], "A": [3, 4], "x,y": [1, 1]})
    assert len(sk("sample in.csv -n 2 --strata churn,A --strata x,y").rows) == 2
    refused("sample in.csv -n 1 --strata chrun", 'Did you mean " Churn "')
    refused("sample in.csv -n 1 --strata ' a'", "2 columns")
    refused("sample nowhere.csv -n 1", "nowhere.csv: no such file")


def test_pipes_odd_paths_and_an_ascii_locale():
    put(CLEAN.replace("name", "prénom"))
    os.link("in.csv", b"odd \xff.csv")
    options = "-p 100% -q --strata prénom"
    result = shell(
        f"set -e; mkfifo fifo; gzip < in.csv > fifo & sampkit sample fifo {options}; sampkit sample odd* {options};"
        f"sampkit sample <(cat in.csv) {options} --to parquet | sampkit sample {options}",
        LC_ALL="C",
        PYTHONUTF8="0",
        PYTHONCOERCECLOCALE="0",
    )
    assert result.stdout == CLEAN.replace("name", "prénom") * 3, result.stderr
