"""Texts as hashes of their runs of words."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, positions_within, spans, starts_of
from sampkit.core.frozen import frozen
from sampkit.core.sorting import distinct, places_in
from sampkit.io.blocks import Block
from sampkit.parsing.cell_values import is_missing
from sampkit.parsing.spelling import Spelling
from sampkit.parsing.value_hashes import xxh64

# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]\p{M}*"
DEFAULT_NGRAM = 8
_TEMPLATE_ROWS, _TEMPLATE_SHARE = 5, 0.1
_TEXT_BYTES_AT_ONCE = 1 << 21  # Their words take about twenty times as much.
_SIEVE_BITS = 24
_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def are_templates(frequencies: Array, rows: int, parts: int = 1) -> Array:
    """Whether runs of words that so many of a part's rows have are a template, such as an instruction.

    In a table that is yet to be split, they must be enough for any of its `parts`.
    """
    return np.asarray(frequencies >= max(_TEMPLATE_ROWS * parts, _TEMPLATE_SHARE * rows))


class Words:
    """The words of some texts, end to end. Case, spacing and punctuation are ignored."""

    def __init__(self, texts: pl.Series) -> None:
        plain = pl.col("text").fill_null("")
        if texts.str.contains_any(["\\", '":']).any():  # Nested values, such as a chat's messages, come as JSON.
            plain = plain.str.replace_all(r'\\+[nrt]|"\w+":', " ")
        if not texts.str.len_bytes().equals(texts.str.len_chars()):
            plain = plain.str.normalize("NFKC").str.to_uppercase().str.replace_all(_UNSPACED, " $0 ")
        plain = plain.str.to_lowercase().str.replace_all("['\u2019\u00ad]", "")
        plain = plain.str.replace_all(r"[^\p{L}\p{N}\p{M} ]+", " ")
        pieces = texts.to_frame("text").select(plain.str.split(" ")).to_series()
        words = pieces.explode(empty_as_null=True)
        is_word = (words.str.len_bytes() > 0).fill_null(False).to_numpy()
        kept = slice(None) if is_word.all() else is_word
        # Seeded rows rest on these hashes, so they must never change.
        self.hashes = xxh64(words)[kept]
        self.row = np.repeat(np.arange(len(texts), dtype=np.int32), pieces.list.len().to_numpy().clip(1))[kept]
        self.counts = np.diff(np.searchsorted(self.row, np.arange(len(texts) + 1, dtype=np.int32)))

    def runs(self, lengths: Collection[int]) -> Iterator[tuple[int, Array]]:
        """For each length, a hash of the run that starts at each word. The last of a text reach into the next."""
        hashes = np.zeros(len(self.hashes), np.uint64)
        for length in range(1, min(max(lengths), len(self.hashes)) + 1):
            hashes = hashes[: len(self.hashes) - length + 1] * _FACTOR
            hashes ^= hashes >> 32
            hashes += self.hashes[length - 1 :]
            if length in lengths:
                yield length, hashes

    def are_covered(self, starts: Array, stops: Array) -> Array:
        """Whether these runs hold every word of each text."""
        opened, closed = (np.bincount(each, minlength=len(self.row) + 1) for each in (starts, stops))
        return np.asarray(np.bincount(self.row, np.cumsum(opened - closed)[:-1] == 0, len(self.counts)) == 0)

    def ngrams(self, n: int) -> tuple[Array, Array, set[int]]:
        """Each run of n words, or the whole of a shorter text; their rows; and the lengths that occur."""
        wanted = np.minimum(self.counts, n)
        sizes = (self.counts - wanted + 1) * (wanted > 0)
        starts = np.repeat(starts_of(self.counts), sizes) + positions_within(sizes)
        lengths, hashes = set(distinct(wanted).tolist()) - {0}, np.zeros(len(starts), np.uint64)
        for length, runs in self.runs(lengths or [1]):
            own = np.repeat(wanted == length, sizes) if len(lengths) > 1 else slice(None)
            hashes[own] = runs.take(starts[own])
        return hashes, np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), lengths


def words_in(block: Block, column: int, spelling: Spelling) -> Words:
    (texts,) = block.text([column])
    return Words(texts.set(is_missing(texts, spelling), None))


def rarest_to_cover(rows: Array, frequencies: Array, counts: Array, sizes: Array) -> Array:
    """For each text, how common its shared runs may be that must go, for it to share under half of its `sizes` runs.

    A text `rows` has `counts` runs that `frequencies` texts share, in order of both. Rare runs go first, since they
    involve the fewest other texts. The limit is 0 if none need go.
    """
    shared = np.bincount(rows, counts, len(sizes)).astype(np.int64)
    surplus, limits = (shared - (sizes - 1) // 2) * (shared > 0), np.zeros(len(sizes), np.int64)
    lasts = np.searchsorted(np.cumsum(counts, dtype=np.int64), (starts_of(shared) + surplus)[surplus > 0])
    limits[surplus > 0] = frequencies[lasts]
    return limits


@frozen
class RunSearch:
    """Finds some runs of words in other texts."""

    ngrams: Array  # They are distinct, and in order.
    lengths: set[int]
    is_template: Array | None = None  # Such a run counts only in a text that has nothing else.

    @cached_property
    def _sieve(self) -> Array:
        """It rules out most runs, far sooner than a search does."""
        sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
        sieve[self.ngrams >> (64 - _SIEVE_BITS)] = True
        return sieve

    def __reduce__(self) -> tuple[object, ...]:
        return RunSearch, (self.ngrams, self.lengths, self.is_template)  # A worker makes its own sieve.

    def hits(self, column: int, block: Block) -> tuple[Array, Array, int]:
        """Each run's place among those sought, with each row that has it, in that order; and the block's words."""
        (texts,), pairs, word_count = block.text([column]), [], 0
        pieces = int(texts.str.len_bytes().sum()) // _TEXT_BYTES_AT_ONCE + 1
        for start, stop in spans(block.rows, math.ceil(block.rows / pieces)):
            words = Words(texts[start:stop])
            places, rows = self._hits_in(words)
            pairs.append(places * block.rows + rows + start)
            word_count += len(words.hashes)
        hits, their_rows = np.divmod(distinct(*pairs), block.rows)
        return hits, their_rows + block.start, word_count

    def _hits_in(self, words: Words) -> tuple[Array, Array]:
        found = [np.zeros((3, 0), np.int64)]
        for length, hashes in words.runs(self.lengths):
            starts = np.flatnonzero(self._sieve.take((hashes >> (64 - _SIEVE_BITS)).view(np.int64)))
            places = places_in(self.ngrams, hashes[starts]).clip(max=len(self.ngrams) - 1)
            is_hit = (self.ngrams[places] == hashes[starts]) & (words.row[starts] == words.row[starts + length - 1])
            found.append(np.array([places, starts, starts + length])[:, is_hit])
        places, starts, stops = np.concatenate(found, axis=1)
        rows = words.row[starts]
        if self.is_template is not None:
            is_template = self.is_template[places]
            counts = ~is_template | words.are_covered(starts[is_template], stops[is_template])[rows]
            places, rows = places[counts], rows[counts]
        return places, rows
