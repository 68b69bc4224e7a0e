"""Making records regular, a whole block at a time.

Only regular records are copied: UTF-8, with quotes only around whole cells, the table's number of cells, and an LF at
the end. Cells can also be cut from records whose only fault is a bare quote.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_arrow_numbers, as_binary
from sampkit.core.frozen import frozen
from sampkit.core.once import once
from sampkit.core.sorting import are_new
from sampkit.io.formats.csv import bit_masks as bits
from sampkit.io.formats.csv.structure import CR, LF, Structure


@frozen
class Tidying:
    """What some whole records hold, and what must change in them."""

    structure: Structure
    others: Array  # These records are no rows.
    cut_starts: Array  # From here to its end, a record has only padding.
    cut_stops: Array
    gaps: Sequence[int]
    skipped: Mapping[str, int]

    @property
    def size(self) -> int:
        return len(self.structure.data)

    @property
    def rows(self) -> int:
        return len(self.structure.ends) - len(self.others)

    @property
    def lines(self) -> int:
        return int(np.bitwise_count(self.structure.breaks).sum())

    @once
    def has_regular_borders(self) -> bool:
        """Whether its cells can be cut as they stand."""
        found = self.structure
        has_returns = found.returns.any() and found.unquoted(found.returns).any()
        return not (len(self.others) or len(self.cut_starts) or found.indents is not None or has_returns)

    @once
    def is_needless(self) -> bool:
        return self.has_regular_borders and not (self.structure.has_quotes and self.structure.quoting.bare.any())

    @once
    def records(self) -> bytes:
        found, text = self.structure, self.structure.text
        if self.is_needless:
            return found.data
        unwanted = self._unwanted()
        if len(lone := found.ends[text[found.ends] == CR]):
            text = text.copy()
            text[lone] = LF
        text = bits.without(text, unwanted) if unwanted.any() else text
        if (bare := found.quoting.bare & ~unwanted).any():
            return _with_quotes_at(text, bits.count_before(~unwanted, self._missing_quotes(bare)))
        return text.tobytes()

    def _unwanted(self) -> Array:
        found, others = self.structure, self.others
        unwanted = found.unquoted(found.returns) & ~found.breaks
        starts = np.concatenate([found.starts[others], self.cut_starts])
        if len(starts):
            unwanted |= bits.marks_between(starts, np.concatenate([found.ends[others] + 1, self.cut_stops]), unwanted)
        return np.asarray(unwanted if found.indents is None else unwanted | found.indents)

    def _missing_quotes(self, bare: Array) -> Array:
        """A cell that has bare quotes gets one on each side, and each of its own is doubled."""
        found, quotes = self.structure, bits.positions_of(bare)
        borders = found.borders
        cells = bits.count_before(borders, quotes)
        cells = cells[are_new(cells)]
        starts = np.where(cells > 0, bits.nth_marks(borders, (cells - 1).clip(0)) + 1, 0)
        return np.sort(np.concatenate([starts, quotes, bits.nth_marks(borders, cells)]), kind="stable")


def _with_quotes_at(text: Array, positions: Array) -> bytes:
    pieces = as_binary(text, np.concatenate([[0], positions, [len(text)]]))
    listed = pa.LargeListArray.from_arrays(as_arrow_numbers(np.array([0, len(pieces)])), pieces)
    joined: bytes = pc.binary_join(listed, as_binary(b'"', np.array([0, 1]))[0])[0].as_py()
    return joined
