"""Each quick way gives what the plain way does."""

from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sampkit.columns import coding
from sampkit.columns.coding import dictionary_encode
from sampkit.columns.spill import Spiller
from sampkit.core import sorting
from sampkit.core.arrays import as_slice, marked_places, tabulate
from sampkit.core.arrow import copied, value_bytes
from sampkit.core.expressions import CELLS, evaluated
from sampkit.core.text import as_text, coded, shortest_decimal
from sampkit.io.opening import open_table
from sampkit.io.read_options import ReadOptions
from sampkit.metrics.tallies import Tally, tally
from sampkit.parsing.cell_values import as_labels, is_missing, read_numbers
from sampkit.parsing.spelling import Spelling
from sampkit.parsing.value_hashes import value_hashes
from sampkit.storage.spans import Spool

PIECES = [
    "",
    " ",
    "\t",
    "NA",
    "n/a",
    "#N/A",
    "True",
    "null",
    "x",
    "7",
    "0",
    ".0",
    ",0",
    "-",
    "+",
    "e3",
    "inf",
    "?",
    "É",
    "e\u0301",
    "\u00a0",
    "\u0085",
    "\u3000",
    "\u212a",
]
CELL = st.none() | st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
SPELLING = st.builds(Spelling.of, st.sampled_from([[], ["?"], ["x7,-7"], ["k"], ["é"]]), st.booleans(), st.booleans())


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(CELL, max_size=12), SPELLING)
def test_cells_that_skip_the_rules_are_those_that_no_rule_changes(cells, spelling):
    text = pl.Series(cells, dtype=pl.String)
    assert as_labels(text, spelling).equals(evaluated(spelling.label(spelling.tidied(CELLS)), text))
    assert is_missing(text, spelling).equals(evaluated(spelling.is_missing(CELLS), text))
    assert read_numbers(text, spelling).equals(evaluated(spelling.number(CELLS, pl.String), text))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_floats_are_spelt_as_their_shortest_decimals(kind):
    random = np.random.default_rng(5)
    numbers = (random.normal(size=3000) * 10.0 ** random.integers(-20, 20, 3000)).astype(kind)
    for some in (numbers, numbers.round(), numbers[(numbers > 1) & (numbers % 1 > 0)]):
        expected = [np.format_float_positional(each, trim="-") for each in some]
        found = as_text(pl.Series(some).extend_constant(None, 1)).to_list()
        assert found[-1] is None and not any("e" in text or text.endswith(".0") for text in found[:-1])
        assert [(kind(text), len(text)) for text in found[:-1]] == [(kind(text), len(text)) for text in expected]


def test_a_column_of_floats_is_spelt_as_each_alone_is():
    random = np.random.default_rng(6)
    numbers = random.choice([1, -1, 2.5, np.pi, -1 / 3], 4000) * 10.0 ** random.integers(-40, 40, 4000)
    numbers = [*numbers.tolist(), 1e30, 1e-30, 9.99e29, 9.99e-31, 5e-324, 0.0, -0.0, np.inf]
    assert as_text(pl.Series(numbers)).to_list() == list(map(shortest_decimal, numbers))


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("years", [200, 1969, 20_000])
def test_times_are_spelt_alike_whatever_the_years_beside_them(unit, years):
    random, digits = np.random.default_rng(years), {"ms": 3, "us": 6, "ns": 9}[unit]
    reach = min(years * 365 * 86_400 * 10**digits, 2**62)
    counts = random.integers(-reach, reach, 500) // (steps := 10 ** random.integers(digits + 2, size=500)) * steps
    times = pl.Series(counts).cast(pl.Datetime(unit)).extend_constant(None, 1)
    expected = times.dt.to_string("%Y-%m-%dT%H:%M:%S%.9f").str.replace(r"\.?0*$", "")
    assert as_text(times).equals(expected)
    assert as_text(times.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")).equals(expected + "Z")


def keys(rows):
    random = np.random.default_rng(rows)
    wide = random.integers(2**64, size=rows, dtype=np.uint64)
    odd = random.choice([np.nan, -0.0, 0.0, np.inf, 1.5, -2], rows)
    close = np.where(wide % 3 == 0, -1e300, 1 + wide % 1000 * 1e-15)
    return [
        close,
        random.normal(size=rows).astype(np.float32),
        wide,
        wide.view(np.int64),
        wide | np.uint64(2**64 - 8),
        (wide % 5).astype(np.int8) - 2,
        wide % 2 == 0,
        odd,
    ]


@pytest.mark.parametrize("rows", [0, 1, 50, 3000, 70_000])
def test_sorting_agrees_with_numpy(rows):
    for first, second in zip(keys(rows), reversed(keys(rows))):
        assert np.array_equal(sorting.stable_order(first, second), np.lexsort((second, first)))
        found, counts = np.unique(first, return_counts=True)
        np.testing.assert_array_equal(sorting.distinct(first), found)
        np.testing.assert_array_equal(sorting.summed_by_value(first, np.full(rows, 2))[1], 2 * counts)
        np.testing.assert_equal(sorting.factorised(first), np.unique(first, return_inverse=True))
        for ordered in (found, found[:3], found[::2], found[:1000], found[:64]):
            assert np.array_equal(sorting.places_in(ordered, first), np.searchsorted(ordered, first))
            if rows:
                assert np.array_equal(sorting.is_among(first, ordered), np.isin(first, ordered))


@pytest.mark.parametrize("rows", [5, 5000])
def test_dictionaries_give_back_the_cells_and_may_keep_their_order(rows):
    numbers = pl.Series(np.random.default_rng(rows).integers(3, rows, size=rows))
    texts = ("label " + numbers.cast(pl.String)).set(numbers % 7 == 0, None)
    as_codes = coded(pl.Series(["b", "unused", "a", None, "b"]), numbers % 2 * 2 + numbers % 3 // 2 * 2)
    for cells in (numbers, numbers % 9 * 3 + 5, texts, as_codes):
        (distinct,), codes = dictionary_encode([cells])
        assert distinct.is_unique().all() and len(distinct) == cells.n_unique()
        assert distinct.gather(codes).to_list() == cells.to_list()
    (distinct,), codes = dictionary_encode([texts], as_they_appear=True)
    assert distinct.equals(texts.unique(maintain_order=True)) and distinct.gather(codes).equals(texts)


def test_cells_whose_hashes_collide_keep_their_own_codes(monkeypatch):
    top_bits = sorting.first_with_same_top
    monkeypatch.setattr(coding, "first_with_same_top", lambda hashes: top_bits(hashes >> 52 << 52))
    numbers = np.random.default_rng(1).integers(-9000, 9000, size=10_000) / 2
    numbers[[5, 50, 500]] = [0.0, -0.0, np.inf]
    for cells in (pl.Series(numbers).set(pl.Series(numbers > 4400), None), pl.Series(numbers).cast(pl.String)):
        (distinct,), codes = dictionary_encode([cells], as_they_appear=True)
        texts = list(map(repr, cells))
        assert list(map(repr, distinct)) == list(dict.fromkeys(texts))
        assert list(map(repr, distinct.gather(codes))) == texts


TIMES = ["2024-03-01T10:00:00", "2024-03-01 10:00:00.50", "2024-03-01T10:00:00.123456789", "2024-03-01T23:59:60"]
TIMES += ["2024-03-01T12:00:00+02:00", "2024-03-01T10:00:00Z", "2024-03-01T00:00:00", "2024-02-30T10:00:00"]
TIMES += ["2024-03-01T10:00", "2024-03-01T10", "2024-03-01", "2024-03-01T10:00+02:00", "2024-03-01T10:00:00.1234567"]
TIMES += ["2024-03-01 12:00:00+02", "2024-03-01T12:00:00.5+0200", "2024-03-01T04:30:00-0530"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(CELL, max_size=6) | st.lists(st.sampled_from([*TIMES, None]), max_size=3), SPELLING)
def test_a_cells_hash_does_not_depend_on_its_neighbours(cells, spelling):
    by_the_rules = value_hashes(pl.Series([" ", *(cell and f"{cell} " for cell in cells)], dtype=pl.String), spelling)
    assert value_hashes(pl.Series(cells, dtype=pl.String), spelling).tolist() == by_the_rules[1:].tolist()


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int16, np.int64, np.uint64])
@pytest.mark.parametrize(("least", "most"), [(0, 1), (3, 3), (5, 127), (-1, 1), (-128, -100), (200, 255), (0, 5000)])
def test_whole_numbers_of_any_width_and_sign_get_their_own_codes(kind, least, most):
    cells = pl.Series(np.random.default_rng(0).integers(least, most + 1, 6000).astype(kind))
    (distinct,), codes = dictionary_encode([cells])
    assert distinct.is_unique().all() and distinct[codes].equals(cells, check_dtypes=True)


@pytest.mark.parametrize("share", [0, 0.01, 0.05, 0.1, 0.5, 1])
def test_marked_places_are_those_that_numpy_finds(share):
    marks = np.random.default_rng(1).random(5000) < share
    assert np.array_equal(marked_places(marks), np.flatnonzero(marks))


@pytest.mark.parametrize("rows", [[], [4], [2, 3, 4], [2, 2, 4], [2, 4, 3, 5], [0, 2]])
def test_rows_as_a_slice_are_the_same_rows(rows):
    assert np.arange(9)[as_slice(np.array(rows, np.int64))].tolist() == rows


@pytest.mark.parametrize("distinct", [1, 7, 10**9])
def test_a_tally_of_weights_does_not_depend_on_the_order_of_its_values(distinct):
    random = np.random.default_rng(distinct)
    values, weights = random.integers(distinct, size=500) / 4, random.integers(1, 9, 500) * 1.0
    found, places = np.unique(values, return_inverse=True)
    for order in (np.argsort(values), np.arange(500)):
        summary = tally(Tally, values[order]).summary(weights[order])
        assert np.array_equal(summary.values, found) and np.array_equal(summary.totals, [np.bincount(places, weights)])


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary()])
def test_the_room_of_a_text_is_its_own_in_any_slice(kind):
    texts = ["", "é", None, "more than twelve bytes", "x"]
    for start, stop in ((0, 5), (1, 4), (3, 5), (2, 2)):
        sizes = value_bytes(pa.array(texts, kind)[start:stop])
        assert sizes.tolist() == [len((text or "").encode()) + 4 for text in texts[start:stop]]


def test_a_copy_of_a_few_texts_lets_go_of_the_others():
    texts = pl.Series([f"a text of some length, {number}" for number in range(10_000)])
    few = copied(texts[np.array([5, 9000])])
    assert few.to_list() == [texts[5], texts[9000]]
    assert few.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size() < 1000


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_any_stretch_of_spilled_codes_is_read_as_it_was_written(classes):
    codes = np.random.default_rng(classes).integers(classes, size=37).astype(np.uint8)
    dataset = open_table(pl.DataFrame({"code": codes}), ReadOptions()).checked()
    spiller = Spiller(Spool(in_memory=0), [0], None)
    spiller.add(codes, dataset.blocks[0])
    saved = spiller.finish(dataset)
    for start, stop in combinations_with_replacement(range(38), 2):
        assert saved.values(start, stop).tolist() == codes[start:stop].tolist()
    assert tabulate(codes, classes).tolist() == np.bincount(codes).tolist()
