"""Texts as hashes of their runs of words."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, positions_within

# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]\p{M}*"
_TEMPLATE_ROWS, _TEMPLATE_SHARE = 5, 0.1
_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def are_templates(frequencies: Array, rows: int) -> Array:
    """Whether runs of words that so many of a part's rows have are a template, such as an instruction."""
    return np.asarray(frequencies >= max(_TEMPLATE_ROWS, _TEMPLATE_SHARE * rows))


class Words:
    """The words of some texts, end to end. Case, spacing and punctuation are ignored."""

    def __init__(self, texts: pl.Series) -> None:
        plain = pl.col("text").fill_null("")
        if texts.str.contains_any(["\\", '":']).any():  # nested values, such as a chat's messages, come as JSON
            plain = plain.str.replace_all(r'\\+[nrt]|"\w+":', " ")
        if not texts.str.len_bytes().equals(texts.str.len_chars()):
            plain = plain.str.normalize("NFKC").str.to_uppercase().str.replace_all(_UNSPACED, " $0 ")
        plain = plain.str.to_lowercase().str.replace_all("['\u2019\u00ad]", "")
        plain = plain.str.replace_all(r"[^\p{L}\p{N}\p{M} ]+", " ")
        pieces = texts.to_frame("text").select(plain.str.split(" ")).to_series()
        words = pieces.explode(empty_as_null=True)
        is_word = (words.str.len_bytes() > 0).fill_null(False).to_numpy()
        self.hashes = words.hash().to_numpy()[is_word]
        self.row = np.repeat(np.arange(len(texts), dtype=np.int32), pieces.list.len().to_numpy().clip(1))[is_word]
        self.counts = np.bincount(self.row, minlength=len(texts))

    def runs(self, lengths: Collection[int]) -> Iterator[tuple[int, Array]]:
        """For each length, a hash of the run that starts at each word. The last of a text reach into the next."""
        hashes = np.zeros(len(self.hashes), np.uint64)
        for length in range(1, min(max(lengths), len(self.hashes)) + 1):
            hashes = hashes[: len(self.hashes) - length + 1] * _FACTOR
            hashes ^= hashes >> 32
            hashes += self.hashes[length - 1 :]
            if length in lengths:
                yield length, hashes

    def ngrams(self, n: int) -> tuple[Array, Array, set[int]]:
        """Each run of n words, or the whole of a shorter text; their rows; and the lengths that occur."""
        wanted = np.minimum(self.counts, n)[self.row]
        fits = positions_within(self.counts) + wanted <= self.counts[self.row]
        hashes, lengths = np.zeros(len(wanted), np.uint64), set(np.unique(wanted).tolist())
        for length, runs in self.runs(lengths or [1]):
            starts = np.flatnonzero(fits & (wanted == length))
            hashes[starts] = runs[starts]
        return hashes[fits], self.row[fits], lengths
