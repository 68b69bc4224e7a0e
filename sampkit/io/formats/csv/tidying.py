"""Making records regular, a whole block at a time.

Only regular records are copied: UTF-8, with quotes only around whole cells, the table's number of cells, and an LF at
the end. Cells are cut from the records as they stand, unless spaces follow the separators.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_arrow_numbers, as_binary
from sampkit.core.frozen import frozen
from sampkit.core.once import once
from sampkit.core.sorting import are_new
from sampkit.io.formats import bit_masks as bits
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

    @staticmethod
    def of_rows(structure: Structure) -> "Tidying":
        """Of records that are all plain rows."""
        none = np.zeros(0, np.intp)
        return Tidying(structure, none, none, none, [], {})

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
    def is_needless(self) -> bool:
        found = self.structure
        has_bare_quotes = found.has_quotes and found.quoting.bare.any()
        return not (len(self.others) or len(self.cut_starts) or found.is_spaced or self._has_returns or has_bare_quotes)

    @once
    def _has_returns(self) -> bool:
        found = self.structure
        return bool(found.returns.any() and found.unquoted(found.returns).any())

    def cell_ends(self, width: int) -> Array:
        """Where each cell stops, by row and column."""
        found, borders = self.structure, self.structure.borders
        if len(self.others) or len(self.cut_starts):
            starts = np.concatenate([found.starts[self.others], self.cut_starts + 1])
            borders &= ~bits.marks_between(
                starts, np.concatenate([found.ends[self.others], self.cut_stops]) + 1, borders
            )
        ends = bits.positions_of(borders, np.int32).reshape(-1, width)
        if self._has_returns:
            last = ends[:, -1].astype(np.intp)
            ends[:, -1] = last - ((found.text.take(last) == LF) & (found.text.take(last - 1) == CR))
        return ends

    @property
    def row_starts(self) -> Array:
        return np.delete(self.structure.starts, self.others) if len(self.others) else self.structure.starts

    def ends_above(self, cell_ends: Array) -> Array:
        """The byte before each row."""
        return np.append(-1, cell_ends[:-1, -1])[: len(cell_ends)] if self.is_needless else self.row_starts - 1

    @once
    def records(self) -> bytes:
        found, text = self.structure, self.structure.text
        if self.is_needless:
            return found.data
        unwanted = self._unwanted()
        if len(lone := found.ends[text[found.ends] == CR]):
            text = text.copy()
            text[lone] = LF
        bare = found.quoting.bare & ~unwanted
        missing = self._missing_quotes(bare) if bare.any() else np.zeros(0, np.int64)
        if unwanted.any():
            text = bits.without(text, unwanted)
            missing = bits.count_before(~unwanted, missing) if len(missing) else missing
        return _with_quotes_at(text, missing) if len(missing) else text.tobytes()

    def _unwanted(self) -> Array:
        found, others = self.structure, self.others
        unwanted = found.unquoted(found.returns) & ~found.breaks
        starts = np.concatenate([found.starts[others], self.cut_starts])
        if len(starts):
            unwanted |= bits.marks_between(starts, np.concatenate([found.ends[others] + 1, self.cut_stops]), unwanted)
        return np.asarray(unwanted if found.indents is None else unwanted | found.indents)

    def _missing_quotes(self, bare: Array) -> Array:
        """A cell that has bare quotes gets one on each side, and each of its own is doubled."""
        borders = self.structure.borders
        places, quotes = bits.positions_of(borders, np.int32), bits.positions_of(bare)
        cells = bits.count_before(borders, quotes)
        cells = cells.compress(are_new(cells))
        starts = np.where(cells > 0, places.take(cells - 1) + 1, 0)
        return np.sort(np.concatenate([starts, quotes, places.take(cells)], dtype=np.int32)).astype(np.int64)


def _with_quotes_at(text: Array, positions: Array) -> bytes:
    import pyarrow.compute as pc

    pieces = as_binary(text, np.concatenate([[0], positions, [len(text)]]))
    listed = pa.LargeListArray.from_arrays(as_arrow_numbers(np.array([0, len(pieces)])), pieces)
    joined: bytes = pc.binary_join(listed, as_binary(b'"', np.array([0, 1]))[0])[0].as_py()
    return joined
