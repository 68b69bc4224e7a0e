"""Work can be cut into blocks, and sent elsewhere, without changing its result."""

import gzip
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from design_lists import EVERY
from helpers import DATA, keywords_of, put, shell, table

from sampkit.api.build_design import build_design
from sampkit.columns.label_fields import LabelField
from sampkit.columns.scan import scan
from sampkit.core.draws import Draws
from sampkit.core.plans import Plan, Selection, chosen_rows
from sampkit.engine.load_population import load_population
from sampkit.io.formats import typed
from sampkit.io.formats.csv.csv_chunks import CsvPiece
from sampkit.io.opening import open_table
from sampkit.io.read_options import ReadOptions
from sampkit.metrics import classification, regression, scores


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def test_another_process_reads_any_block_alone(monkeypatch):
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "9000")
    frame = pl.read_csv(DATA)
    pq.write_table(frame.to_arrow(), "in.parquet", row_group_size=600)
    put(gzip.compress(DATA.read_bytes()), "in.csv.gz")
    put(DATA.read_text().replace("\n", "\n\n"), "untidy.csv")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for data in (DATA, "in.parquet", "in.csv.gz", "untidy.csv", frame, frame.lazy(), frame.to_arrow()):
            blocks = open_table(data, ReadOptions()).checked().blocks
            texts = list(pool.map(methodcaller("text", [1]), reversed(blocks)))
            assert len(blocks) > 1 and pl.concat(text for (text,) in reversed(texts)).to_list() == list(frame["user"])
            assert isinstance(copied(blocks[0]).lazy([0]), pl.LazyFrame)


def test_a_block_of_a_file_is_small():
    table(x=range(100_000))
    (block,) = open_table("in.csv", ReadOptions()).checked().blocks
    assert len(pickle.dumps(block)) < 2000


@pytest.mark.parametrize("line", [line for line in EVERY if "--shuffle" not in line])
def test_assignments_survive_pickle_and_can_be_cut_down(line):
    name, keywords = keywords_of(line)
    (design, roles), data, draws = build_design(name, keywords), open_table(DATA, ReadOptions()), Draws("0")
    assert repr(copied(design)) == repr(design)
    if name == "balance":
        field = LabelField(data, [data.find(design.target, "target")])
        classes = scan(data, [field])[field]
        result = design.assign(classes.labels, design.targets(classes), draws)
    else:
        spread = design.spread_column() if name == "sample" else None
        result = design.assign(load_population(data, roles, draws, spread=spread)[0], draws)
    if isinstance(result, Plan):
        result = copied(result).rounds[-1].listing[-1]
    whole = result if isinstance(result, Selection) else Selection(result)
    part, rows = copied(whole.for_block(300, 700)), chosen_rows(whole.copies, 300, 700)
    assert np.array_equal(part.copies.values(300, 700), whole.copies.values(300, 700))
    assert all(part.added[key].cells(rows).equals(column.cells(rows)) for key, column in whole.added.items())
    assert len(pickle.dumps(whole.for_block(0, 10))) < 2500


def test_summaries_survive_pickle_and_merge():
    random = np.random.default_rng(0)
    ranked = scores.Scores(random.integers(2, size=100), random.random(100).round(1), ("no", "yes"))
    numbers = regression.Numbers(random.random(100), random.random(100))
    for summariser, rows in (
        (scores.score_curve, ranked),
        (classification.outcomes, ranked.at_threshold(0.5)),
        (regression.squared_errors, numbers),
    ):
        first, second = (copied(summariser(rows.take(half)).summary(None)) for half in (slice(30), slice(30, None)))
        assert first.merge(second).totals == pytest.approx(summariser(rows).summary(None).totals)
    first, second = (
        copied(regression.moments_of(numbers.take(half), "truth").summary(None))
        for half in (slice(30), slice(30, None))
    )
    assert first.merge(second).squares() == pytest.approx(numbers.truth.var() * 100)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--to parquet", "--to parquet --shuffle", "--to csv.gz", "--to csv.zst"])
@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_output_bytes_do_not_depend_on_block_size(sk, monkeypatch, source, options):
    frame = pl.concat([pl.read_csv(DATA)] * 12)
    frame.write_csv("in.csv")
    nested = frame.with_columns(pl.col("region").cast(pl.Categorical), tags=pl.col("date").str.split("-"))
    pq.write_table((nested if "parquet" in options else frame).to_arrow(), "in.parquet", row_group_size=5000)
    monkeypatch.setattr(typed, "BATCH_BYTES", 300_000)
    outputs = set()
    for size in (7000, 100_000, 4_000_000):
        monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", str(size))
        sk(f"split {source} --strata churn {options} -o out")
        outputs.add(Path("out").read_bytes())
    assert len(outputs) == 1 and ("parquet" not in options or pq.read_metadata("out").num_row_groups > 1)


def test_figures_do_not_depend_on_threads_or_block_size():
    random = np.random.default_rng(0)
    pl.DataFrame({"y": random.random(600_000), "p": random.random(600_000)}).write_parquet("in.parquet")
    command = "sampkit score in.parquet --truth y --pred p --metrics all"
    one, many = shell(command, POLARS_MAX_THREADS="1"), shell(command, SAMPKIT_BLOCK_BYTES="77777")
    assert "rmse" in one.stdout and one.stdout == many.stdout


def test_line_breaks_inside_quotes_do_not_force_blocks_into_sequence(sk, monkeypatch):
    table(id=range(3000), text=[f"first, line\nsecond\nthird {row}" for row in range(3000)])
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "5000")
    monkeypatch.setattr(CsvPiece, "read_after", None)
    assert sk("sample in.csv -p 100%").out == Path("in.csv").read_text()


def test_quoted_text_that_looks_like_rows_does_not_mislead_a_block(sk, monkeypatch):
    table(id=range(4), text=["1,a\n" * 5000] * 4)
    monkeypatch.setenv("SAMPKIT_BLOCK_BYTES", "3000")
    assert sk("sample in.csv -p 100% --indices").column("row", int) == [0, 1, 2, 3]
