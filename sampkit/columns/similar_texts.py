"""Groups of rows that must stay together if no text is to have half of its runs of words in another part.

Every run is hashed and waits on disk. Those that several rows have then link the rows.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sampkit.columns.ngrams import DEFAULT_NGRAM, RunSearch, are_templates, rarest_to_cover, words_in
from sampkit.core.arrays import Array, narrow
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.executor import ordered_map
from sampkit.core.labels import Labels
from sampkit.core.log import note, warn
from sampkit.core.sorting import are_new
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.spelling import Spelling
from sampkit.storage.spans import Span, Spool

_RANGE_BITS = 6  # The runs are sorted in so many ranges of their hashes, one at a time.
_PARTS = 4
_LARGE_GROUP = 0.2

Links = tuple[Array, Array]  # Each row of the first is linked to the row of the second.


def similar_groups(dataset: Dataset, columns: Sequence[int], groups: Labels | None) -> Labels:
    """They take in any `groups`, and are numbered by their first rows."""
    component = np.arange(dataset.rows) if groups is None else groups.codes
    for rows, others in (link for column in columns for link in _links(dataset, column)):
        if (is_new := component[rows] != component[others]).any():
            ends = component[rows[is_new]], component[others[is_new]]
            graph = sparse.coo_array((np.ones(len(ends[0]), np.bool_), ends), (dataset.rows, dataset.rows))
            component = connected_components(graph, directed=False)[1][component]
    firsts, codes = np.unique(_to_first(component, np.arange(dataset.rows))[1], return_inverse=True)
    found = Labels(narrow(codes), pl.Series(firsts))
    several = found.sizes[found.sizes > 1]
    note(f"{counted(int(several.sum()), 'row')} in {counted(len(several), 'group')} stay together")
    if found.sizes.max() > max(1, _LARGE_GROUP * dataset.rows):
        place = dataset.place(int(firsts[found.sizes.argmax()]))
        warn(f"shared words join {found.sizes.max() / dataset.rows:.0%} of the rows into one group, from {place}")
    return found


def _to_first(codes: Array, rows: Array) -> Links:
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return rows, rows[firsts][places]


def _links(dataset: Dataset, column: int) -> Iterator[Links]:
    spool, row_bits, ranges, texts = Spool(), dataset.rows.bit_length(), list[list[Span]](), []
    for keys, *of_texts in dataset.map(partial(_runs_in, column, dataset.spelling, row_bits), [column], "hashing"):
        ends = np.searchsorted(keys, np.arange(1, 1 << _RANGE_BITS, dtype=np.uint64) << (64 - _RANGE_BITS))
        ranges.append([spool.write(some.tobytes()) for some in np.split(keys, ends)])
        texts.append(of_texts)
    words, sizes, sums = (np.concatenate(each) for each in zip(*texts))
    if not words.any():
        raise Error(f"`similar`: column {quoted(dataset.all_names[column])} holds no words. Name another.")
    # Equal texts stay together even if they are so many that their words count as a template.
    yield _to_first(sums[words > 0], np.flatnonzero(words))
    yield from _of_short_texts(dataset, column, words, sums)
    yield from _of_shared_runs(list(zip(*ranges)), row_bits, sizes)


def _runs_in(column: int, spelling: Spelling, row_bits: int, block: Block) -> tuple[Array, Array, Array, Array]:
    """Each run's hash, with its row in the low bits, in order; and each text's words, runs and sum of hashes."""
    words = words_in(block, column, spelling)
    hashes, rows, _ = words.ngrams(DEFAULT_NGRAM)
    sizes, running = np.bincount(rows, minlength=block.rows), np.append(np.uint64(0), np.cumsum(hashes))
    keys = hashes >> row_bits << row_bits | (rows.astype(np.uint64) + block.start)
    keys.sort()
    return keys, words.counts, sizes, np.diff(running[np.append(0, np.cumsum(sizes))])


def _of_short_texts(dataset: Dataset, column: int, words: Array, hashes: Array) -> Iterator[Links]:
    """A text of less than one run is a copy of any that holds it whole."""
    short = np.flatnonzero((words > 0) & (words < DEFAULT_NGRAM))
    if len(short):
        distinct, firsts = np.unique(hashes[short], return_index=True)
        search = RunSearch(distinct, set(np.unique(words[short]).tolist()))
        hits, rows, _ = zip(*dataset.map(partial(search.hits, column), [column], "searching"))
        texts, holders = np.concatenate(hits), np.concatenate(rows)
        counts = ~are_templates(np.bincount(texts), dataset.rows, _PARTS)[texts]
        yield holders[counts], short[firsts][texts[counts]]


def _shared_runs(row_bits: int, spans: Sequence[Span]) -> tuple[Array, Array, Array]:
    """For each run that several rows have: the row, a number for the run, and how many rows do."""
    keys = np.concatenate([np.frombuffer(span.read(), np.uint64) for span in spans])
    keys.sort()
    is_alike = (keys[1:] ^ keys[:-1]) >> row_bits == 0
    keys = keys[np.append(is_alike, False) | np.append(False, is_alike)] if len(keys) else keys
    runs, rows = keys >> row_bits, (keys & np.uint64((1 << row_bits) - 1)).astype(np.int32)
    starts = np.flatnonzero(np.append(len(keys) > 0, runs[1:] != runs[:-1]))
    lengths = np.diff(starts, append=len(keys))
    holders = np.add.reduceat(are_new(keys), starts, dtype=np.int32) if len(keys) else lengths
    is_shared = (holders > 1).repeat(lengths)
    return rows[is_shared], np.arange(len(starts)).repeat(lengths)[is_shared], holders.repeat(lengths)[is_shared]


def _of_shared_runs(ranges: Sequence[Sequence[Span]], row_bits: int, sizes: Array) -> Iterator[Links]:
    """A text that shares half of its runs takes along all rows that have its rarest ones, until it shares less."""
    count, spool, kept = len(sizes), Spool(), []
    tallies = pl.DataFrame(schema={"key": pl.Int64, "count": pl.UInt32})
    for rows, runs, frequencies in ordered_map(partial(_shared_runs, row_bits), ranges):
        is_template = are_templates(frequencies, count, _PARTS)
        sizes = sizes - np.bincount(rows[is_template], minlength=count)
        found = np.array([rows, runs, frequencies], np.int32)[:, ~is_template]
        kept.append(spool.write(found.tobytes()))
        keys = pl.Series("key", found[0] * np.int64(count + 1) + found[2])
        tallies = pl.concat([tallies, keys.value_counts()]).group_by("key").sum()
    ordered = tallies.sort("key")
    limits = rarest_to_cover(*np.divmod(ordered["key"].to_numpy(), count + 1), ordered["count"].to_numpy(), sizes)
    for span in kept:
        rows, runs, frequencies = np.frombuffer(span.read(), np.int32).reshape(3, -1)
        is_needed = np.bincount(runs, frequencies <= limits[rows]) > 0
        yield _to_first(runs[is_needed[runs]], rows[is_needed[runs]])
