"""Held-out texts that are largely in an earlier part. Their n-grams are held, and the earlier parts stream past."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sampkit.checks.leak import Leak, LeakedRows
from sampkit.columns.ngrams import RunSearch, are_templates, rarest_to_cover, words_in
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.estimates import Estimate
from sampkit.core.sorting import distinct, factorised
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.spelling import Spelling

_EXAMPLES = 3


def text_columns(tables: Sequence[Table], texts: Sequence[str]) -> list[list[int]]:
    """For each text, its column in every part. In EARLIER=LATER, the first name is the first part's."""
    found = []
    for text in tables[0].split_names(texts):
        earlier, _, later = (text, "", "") if tables[0].matches(text) else text.partition("=")
        names = [earlier, *[later or earlier] * (len(tables) - 1)]
        found.append([table.find(name, "text") for table, name in zip(tables, names)])
    return found


def contamination(parts: Sequence[Dataset], texts: Sequence[str], n: int) -> Iterator[Leak]:
    for columns in text_columns(parts, texts):
        for later in range(1, len(parts)):
            yield _of_part(parts[later], columns[later], list(zip(parts[:later], columns)), n)


def _of_part(part: Dataset, column: int, earlier: Sequence[tuple[Dataset, int]], n: int) -> Leak:
    hashes, rows, lengths = zip(*part.map(partial(_ngrams, column, n, part.spelling), [column]))
    runs, ngram = factorised(np.concatenate(hashes))
    if not len(runs):
        raise _no_words(part, column)
    search, row = RunSearch(runs, set[int]().union(*lengths)), np.concatenate(rows)
    firsts, frequencies = zip(*(_occurrences(search, *each) for each in earlier))
    own_frequencies = np.bincount(distinct(row * len(runs) + ngram) % len(runs))
    is_template = np.any(
        [
            are_templates(*each)
            for each in zip([own_frequencies, *frequencies], [part.rows, *(each.rows for each, _ in earlier)])
        ],
        axis=0,
    )
    # A text that has nothing else is judged by its template, so that one which is repeated often is still found.
    counts = ~is_template[ngram] | (np.bincount(row, ~is_template[ngram]) == 0)[row]
    remarks = (
        [] if counts.all() else [f"a template of {counted(int(is_template.sum()), 'run')} of words does not count"]
    )
    row, ngram = row[counts], ngram[counts]
    if is_template[ngram].any():
        search = replace(search, is_template=is_template)
        firsts, frequencies = zip(*(_occurrences(search, *each) for each in earlier))
    sources = np.array([first[ngram] for first in firsts])  # Its axes are part and n-gram.
    sizes, seen = np.bincount(row), np.bincount(row, (sources >= 0).any(axis=0))
    contaminated, parts = np.flatnonzero((sizes > 0) & (seen * 2 >= sizes)), [each for each, _ in earlier]
    examples = [
        f"{part.place(int(own))} ({seen[own] / sizes[own]:.0%} seen) is like {parts[source].place(int(twin))}"
        for own, source, twin in zip(contaminated, *_twins(row, sources, contaminated[:_EXAMPLES]))
    ]

    def trace() -> LeakedRows:
        # A run that another earlier part has would stay seen, so it leaves less room for those of the first.
        is_elsewhere = (sources[1:] >= 0).any(axis=0)
        room = (sizes - 2 * np.bincount(row, is_elsewhere)).astype(np.int64).clip(1)
        needed = [
            _rarest(row[is_own], ngram[is_own], frequencies[0], limit)
            for is_own, limit in ((sources[0] >= 0, sizes), ((sources[0] >= 0) & ~is_elsewhere, room))
        ]
        culprits = _rows_with(np.concatenate(needed), search, *earlier[0])
        return LeakedRows(contaminated, *_twins(row, sources, contaminated), culprits)

    name, notes = part.all_names[column], (*examples, *remarks)
    return Leak(Estimate(part.name, "contaminated_rows", len(contaminated), part.rows, name, notes), part, parts, trace)


def _no_words(part: Dataset, column: int) -> Error:
    return Error(f"`text`: column {quoted(part.all_names[column])} of {part.name} holds no words. Name another.")


def _ngrams(column: int, n: int, spelling: Spelling, block: Block) -> tuple[Array, Array, set[int]]:
    hashes, rows, lengths = words_in(block, column, spelling).ngrams(n)
    return hashes, rows.astype(np.int64) + block.start, lengths


def _occurrences(search: RunSearch, part: Dataset, column: int) -> tuple[Array, Array]:
    """The first row that has each n-gram, or -1, and how many rows have it."""
    first, frequencies, words = np.full(len(search.ngrams), -1), np.zeros(len(search.ngrams), np.int64), 0
    for hits, rows, count in part.map(partial(search.hits, column), [column], "searching"):
        ngrams, firsts, more = np.unique(hits, return_index=True, return_counts=True)
        is_new = first[ngrams] < 0
        first[ngrams[is_new]], words = rows[firsts[is_new]], words + count
        frequencies[ngrams] += more
    if not words:
        raise _no_words(part, column)
    return first, frequencies


def _twins(rows: Array, sources: Array, wanted: Array) -> tuple[Array, Array]:
    """For each wanted text, the earlier part and row that are the first to have the most of its runs."""
    parts, runs = np.nonzero((sources >= 0) & np.isin(rows, wanted))
    votes = pl.DataFrame({"row": rows[runs], "part": parts, "twin": sources[parts, runs]}).group_by(pl.all()).len()
    best = votes.sort("row", "len", "part", "twin", descending=[False, True, False, False]).unique(
        "row", keep="first", maintain_order=True
    )
    return best["part"].to_numpy(), best["twin"].to_numpy()


def _rarest(rows: Array, ngrams: Array, frequencies: Array, sizes: Array) -> Array:
    """The runs that the first part must lose, for each text to share under half of its `sizes` with it."""
    own = frequencies[ngrams]
    width = int(own.max(initial=0)) + 1
    keys, counts = np.unique(rows * width + own, return_counts=True)
    return np.asarray(ngrams[own <= rarest_to_cover(*np.divmod(keys, width), counts, sizes)[rows]])


def _rows_with(ngrams: Array, search: RunSearch, part: Dataset, column: int) -> Array:
    is_wanted = np.zeros(len(search.ngrams), np.bool_)
    is_wanted[ngrams] = True
    found = part.map(partial(search.hits, column), [column], "searching")
    return distinct(*(rows[is_wanted[hits]] for hits, rows, _ in found))
