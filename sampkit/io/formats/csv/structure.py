"""Where the records and cells of some delimited text lie, by the rules of the csv module."""

import numpy as np

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.core.once import once
from sampkit.io.formats import bit_masks as bits
from sampkit.io.formats.csv.quote_runs import QuoteRuns
from sampkit.io.formats.csv.records import BLANKS, Syntax

QUOTE, LF, CR, SPACE = b'"\n\r '


def line_ends(data: bytes) -> tuple[Array, Array]:
    """Masks of the bytes that end a line, which are LF or a CR alone; and of every CR."""
    text = np.frombuffer(data, np.uint8)
    if CR not in data:
        (feeds,) = bits.marks_of(text, LF)
        return feeds, np.zeros_like(feeds)
    feeds, returns = bits.marks_of(text, LF, CR)
    return feeds | (returns & ~bits.before(feeds)), returns


def record_offsets(data: bytes, rows: int) -> Array:
    """Where each of some regular records starts, and where the last one ends."""
    text = np.frombuffer(data, np.uint8)
    (breaks,) = bits.marks_of(text, LF)
    if np.bitwise_count(breaks).sum() != rows:
        breaks &= ~bits.running_parity(bits.marks_of(text, QUOTE)[0])
    return np.concatenate([[0], bits.positions_of(breaks) + 1])


def _starts_after(ends: Array) -> Array:
    return np.append(0, ends[:-1] + 1)[: len(ends)]


@frozen
class Quoting:
    """Masks of the quotes that enclose cells, of what they enclose, and of quotes that are plain text."""

    quotes: Array
    inside: Array
    bare: Array


class Structure:
    """Of text that starts with a record. Its arrays are masks, or have an entry for each whole record."""

    def __init__(self, data: bytes, syntax: Syntax) -> None:
        self.data, self.text = data, np.frombuffer(data, np.uint8)
        self._syntax, self._delimiter = syntax, ord(syntax.delimiter)
        self.breaks, self.returns = line_ends(data)
        (self.delimiters,) = bits.marks_of(self.text, self._delimiter)
        self.has_quotes = syntax.quotes and QUOTE in data
        self._leading = bits.runs_from(self._edges, self._spaces) if syntax.spaced else None
        self.quoting = self._quoting()
        self.separators, self._record_ends = self.unquoted(self.delimiters), self.unquoted(self.breaks)
        self.indents = None if self._leading is None else self.unquoted(self._leading)

    @property
    def is_spaced(self) -> bool:
        return self._syntax.spaced

    @property
    def borders(self) -> Array:
        """The separator or line end after each cell."""
        return np.asarray(self.separators | self._record_ends)

    @once
    def ends(self) -> Array:
        return bits.positions_of(self._record_ends)

    @once
    def starts(self) -> Array:
        return _starts_after(self.ends)

    def unquoted(self, mask: Array) -> Array:
        return mask & ~self.quoting.inside if self.has_quotes else mask

    @once
    def _edges(self) -> Array:
        return bits.after(self.delimiters | self.breaks, first=True)

    @once
    def _cell_starts(self) -> Array:
        return self._edges if self._leading is None else self._edges | bits.after(self._leading)

    @once
    def _spaces(self) -> Array:
        return np.asarray(bits.marks_of(self.text, SPACE)[0])

    def _quoting(self) -> Quoting:
        """A comment's quotes count for nothing, but a line that starts inside quotes is no comment."""
        if not self.has_quotes:
            nothing = np.zeros_like(self.breaks)
            return Quoting(nothing, nothing, nothing)
        (quotes,) = bits.marks_of(self.text, QUOTE)
        if not self._syntax.comment:
            return self._quoting_by(quotes)
        ends = bits.positions_of(self.breaks)
        starts = _starts_after(ends)
        marked = self.starting_with(self._syntax.comment.encode("latin-1"), self.past_spaces(starts))
        starts, ends = starts[marked], ends[marked]
        found = self._quoting_by(quotes & ~bits.marks_between(starts, ends, quotes))
        if not bits.is_marked(found.inside, starts).any():
            return found
        is_comment = QuoteRuns(quotes, self._cell_starts).are_comments(starts, ends)
        return self._quoting_by(quotes & ~bits.marks_between(starts[is_comment], ends[is_comment], quotes))

    def _quoting_by(self, quotes: Array) -> Quoting:
        inside = bits.running_parity(quotes)
        if not (quotes & inside & ~(self._cell_starts | bits.after(quotes))).any():
            return Quoting(quotes, inside, np.zeros_like(quotes))
        bare = QuoteRuns(quotes, self._cell_starts).bare()
        return Quoting(quotes & ~bare, bits.running_parity(quotes & ~bare), bare)

    def has_text_after_a_quote(self) -> bool:
        if not self.has_quotes:
            return False
        closing = self.unquoted(self.quoting.quotes)
        return bool((bits.after(closing) & ~(self.delimiters | self.breaks | self.returns | self.quoting.quotes)).any())

    def past_spaces(self, positions: Array) -> Array:
        if len(indented := np.flatnonzero(self.text[positions] == SPACE)):
            positions = positions.copy()
            positions[indented] = bits.nth_marks(~self._spaces, bits.count_before(~self._spaces, positions[indented]))
        return positions

    def starting_with(self, probe: bytes, positions: Array) -> Array:
        """The places among these positions at which the text goes on so."""
        found = np.flatnonzero(self.text.take(positions) == probe[0])
        for index, byte in enumerate(probe):
            if len(found):
                found = found[self.text.take(positions[found] + index, mode="clip") == byte]
        return found

    def having(self, word: bytes, column: int, records: Array) -> Array:
        """Those of the records whose cell in this column starts with the whole word, past any spaces and a quote."""
        starts = self.starts[records]
        if column:
            starts = bits.nth_marks(self.separators, bits.count_before(self.separators, starts) + column - 1) + 1
        starts = self.past_spaces(starts)
        starts = starts + (self.text.take(starts) == QUOTE)
        found = self.starting_with(word, starts) if word else np.arange(len(starts))
        following = self.text.take(starts[found] + len(word), mode="clip")
        return np.asarray(records[found[(following <= QUOTE) | (following == self._delimiter)]])

    def padding_of(self, records: Array, cells: int) -> Array | None:
        """Where the separator before so many last cells of each record is. None unless those cells are all blank."""
        ends = self.ends[records]
        guess = ends - cells - (self.text.take(ends - 1) == CR)
        if (self.text.take(np.arange(cells)[:, None] + guess) == self._delimiter).all():
            return np.asarray(guess)
        cuts = bits.nth_marks(self.separators, bits.count_before(self.separators, ends) - cells)
        return cuts if self.are_blank(cuts, ends).all() else None

    def are_blank(self, starts: Array, stops: Array) -> Array:
        """Whether these stretches have nothing but empty cells."""
        may_be_blank = np.zeros(256, np.bool_)
        may_be_blank[[*BLANKS.encode(), QUOTE, LF, CR, self._delimiter]] = True
        is_blank = may_be_blank.take(self.text.take(starts))
        if is_blank.any():  # The first two bytes settle nearly all.
            is_blank &= may_be_blank.take(self.text.take(np.minimum(starts + 1, stops)))
        if len(unsure := np.flatnonzero(is_blank & (starts < stops))):
            counts = bits.count_before(self._content, np.concatenate([starts[unsure], stops[unsure]]))
            is_blank[unsure] = counts[: len(unsure)] == counts[len(unsure) :]
        return np.asarray(is_blank)

    @once
    def _content(self) -> Array:
        quotes = self.quoting.quotes
        escaped = quotes & self.quoting.inside & bits.after(quotes)
        blanks = np.bitwise_or.reduce(bits.marks_of(self.text, *BLANKS.encode()))
        return np.asarray(~(blanks | self.separators | quotes | self.unquoted(self.returns)) | escaped)
