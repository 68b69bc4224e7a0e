"""Held-out texts that are largely in an earlier part. Their n-grams are held, and the earlier parts stream past."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sampkit.checks.ngrams import Words, are_templates
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.estimates import Estimate
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset, Table
from sampkit.parsing.cell_values import is_missing
from sampkit.parsing.spelling import Spelling

DEFAULT_NGRAM = 8
_EXAMPLES = 3
_SIEVE_BITS = 24


def text_columns(tables: Sequence[Table], texts: Sequence[str]) -> list[list[int]]:
    """For each text, its column in every part. In EARLIER=LATER, the first name is the first part's."""
    found = []
    for text in tables[0].split_names(texts):
        earlier, _, later = (text, "", "") if tables[0].matches(text) else text.partition("=")
        names = [earlier, *[later or earlier] * (len(tables) - 1)]
        found.append([table.find(name, "text") for table, name in zip(tables, names)])
    return found


def contamination(parts: Sequence[Dataset], texts: Sequence[str], n: int) -> Iterator[Estimate]:
    for columns in text_columns(parts, texts):
        for later in range(1, len(parts)):
            yield _of_part(parts[later], columns[later], list(zip(parts[:later], columns)), n)


def _of_part(part: Dataset, column: int, earlier: Sequence[tuple[Dataset, int]], n: int) -> Estimate:
    hashes, rows, lengths = zip(*part.map(partial(_ngrams, column, n, part.spelling), [column]))
    distinct, ngram = np.unique(np.concatenate(hashes), return_inverse=True)
    if not len(distinct):
        raise _no_words(part, column)
    search, row = _Search(distinct, set[int]().union(*lengths)), np.concatenate(rows)
    firsts, frequencies = zip(*(search.occurrences(*each) for each in earlier))
    own_frequencies = np.bincount(np.unique(row * len(distinct) + ngram) % len(distinct))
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
    row, sources = row[counts], np.array([first[ngram[counts]] for first in firsts])  # Its axes are part and n-gram.
    sizes, seen = np.bincount(row), np.bincount(row, (sources >= 0).any(axis=0))
    contaminated, examples = np.flatnonzero((sizes > 0) & (seen * 2 >= sizes)), []
    for example in contaminated[:_EXAMPLES].tolist():
        own = sources[:, row == example]
        source = int((own >= 0).sum(axis=1).argmax())
        twins, votes = np.unique(own[source][own[source] >= 0], return_counts=True)
        twin = earlier[source][0].place(int(twins[votes.argmax()]))
        examples.append(f"{part.place(example)} ({seen[example] / sizes[example]:.0%} seen) is like {twin}")
    return Estimate(
        part.name, "contaminated_rows", len(contaminated), part.rows, part.all_names[column], (*examples, *remarks)
    )


def _no_words(part: Dataset, column: int) -> Error:
    return Error(f"`text`: column {quoted(part.all_names[column])} of {part.name} holds no words. Name another.")


def _ngrams(column: int, n: int, spelling: Spelling, block: Block) -> tuple[Array, Array, set[int]]:
    (texts,) = block.text([column])
    hashes, rows, lengths = Words(texts.set(is_missing(texts, spelling), None)).ngrams(n)
    return hashes, rows.astype(np.int64) + block.start, lengths


@dataclass(frozen=True)
class _Search:
    ngrams: Array  # distinct, and in order
    lengths: set[int]

    def occurrences(self, part: Dataset, column: int) -> tuple[Array, Array]:
        """The first row that has each n-gram, or -1, and how many rows have it."""
        first, frequencies, words = np.full(len(self.ngrams), -1), np.zeros(len(self.ngrams), np.int64), 0
        for ngrams, rows, more, count in part.map(partial(self._in_block, column), [column], "searching"):
            is_new = first[ngrams] < 0
            first[ngrams[is_new]], words = rows[is_new], words + count
            frequencies[ngrams] += more
        if not words:
            raise _no_words(part, column)
        return first, frequencies

    @cached_property
    def _sieve(self) -> Array:
        """It rules out most runs, far sooner than a search does."""
        sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
        sieve[self.ngrams >> (64 - _SIEVE_BITS)] = True
        return sieve

    def __reduce__(self) -> tuple[object, ...]:
        return _Search, (self.ngrams, self.lengths)  # a worker makes its own sieve

    def _in_block(self, column: int, block: Block) -> tuple[Array, Array, Array, int]:
        words, found, rows = Words(block.text([column])[0]), [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for length, hashes in words.runs(self.lengths):
            starts = np.flatnonzero(self._sieve.take((hashes >> (64 - _SIEVE_BITS)).view(np.int64)))
            places = np.searchsorted(self.ngrams, hashes[starts]).clip(max=len(self.ngrams) - 1)
            is_hit = (self.ngrams[places] == hashes[starts]) & (words.row[starts] == words.row[starts + length - 1])
            found.append(places[is_hit])
            rows.append(words.row[starts[is_hit]])
        hits, their_rows = np.divmod(np.unique(np.concatenate(found) * block.rows + np.concatenate(rows)), block.rows)
        ngrams, first, frequencies = np.unique(hits, return_index=True, return_counts=True)
        return ngrams, their_rows[first] + block.start, frequencies, len(words.hashes)
