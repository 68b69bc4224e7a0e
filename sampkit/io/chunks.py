"""What a format gives its reader: a `File`, cut into `Piece`s, each of which becomes a checked `Chunk` of rows."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.storage.sources import Source

MAX_COLUMNS = 100_000


def block_bytes(columns: int) -> int:
    """Larger for wide tables, where the cost of a block is per column. The variable is for tests."""
    return max(1, int(os.environ.get("SAMPKIT_BLOCK_BYTES", min(max(8 << 20, columns << 14), 20 << 20))))


def column_key(column: int) -> str:
    """A column's name in a lazy frame. Users' names may repeat, or look like patterns to Polars."""
    return f"c{column}"


class Piece(ABC):
    """A stretch of a file that has not been checked yet. In text, its borders are a guess."""

    def continues(self, previous: "Piece") -> bool:
        """Whether it is best read right after that piece."""
        return False

    @staticmethod
    def in_turn(pieces: Sequence["Piece"], columns: Sequence[int]) -> Iterator["Piece"]:
        """The same pieces, each of which continues the last. A format that gains by it loads them here."""
        return iter(pieces)

    @abstractmethod
    def attempt(self) -> "Chunk | None":
        """Its rows, if that can be told from this piece alone. Runs anywhere."""

    @abstractmethod
    def read_after(self, previous: "Chunk | None") -> "Chunk":
        """Its rows, from where the file's previous chunk ended. A broken row is an error."""


class Chunk(Piece):
    """Checked rows of one file. It is frozen and small, and can be read alone by any thread or process.

    Where a format knows its rows in advance, its pieces are chunks already, and the methods below need no change.
    """

    rows: int

    @abstractmethod
    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""

    def ends(self, column: int) -> pl.Series | None:
        """The least and the most value of a column, if they are known without reading it."""
        return None

    def first(self, rows: int) -> "Chunk":
        """One that starts with so many of its rows, and is shorter if that makes them quicker to read."""
        return self

    def gaps(self) -> Sequence[int]:
        """For each skipped row that keeps its number, how many rows come before it."""
        return ()

    def skipped(self) -> Mapping[str, int]:
        """What was not data, such as {"empty row": 2}."""
        return {}

    def attempt(self) -> "Chunk | None":
        return self

    def read_after(self, previous: "Chunk | None") -> "Chunk":
        return self

    def following(self, previous: "Chunk | None") -> Self | None:
        """This attempt as the next chunk of its file, or None if it does not start where the previous one ended."""
        return self

    def unloaded(self) -> Self:
        """Without any data that it holds only to save reading it again."""
        return self


class TextChunk(Chunk):
    @abstractmethod
    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        """The cells of these columns, which are ascending."""

    def text_where(self, columns: Sequence[int], is_kept: Array) -> list[pl.Series]:
        """The same for some rows. A format may save itself reading the others."""
        marks = pl.Series(is_kept)
        return [cells.filter(marks) for cells in self.text(columns)]

    def parsed(self, kinds: Mapping[int, pl.DataType], is_kept: Array) -> list[pl.Series]:
        """The same, for columns whose cells are known to be of these kinds. A format may still give their text."""
        return self.text_where(list(kinds), is_kept)

    def surely_matches(self, patterns: Mapping[int, str]) -> bool:
        """True if a format can quickly tell that each cell of these columns is empty, or matches its pattern."""
        return False


class TypedChunk(Chunk):
    @abstractmethod
    def arrow(self, columns: Sequence[int]) -> pa.Table:
        """These columns as they are stored. They come in ascending order."""

    def own_cells(self, column: int, path: Sequence[str]) -> pl.Series | None:
        """The cells of a column that are better had without Arrow, whose type may respell them. None for any other."""
        return None


class Target(ABC):
    """A way to write rows, such as CSV with semicolons. Its format makes the encoder."""

    is_text = False  # Text can be compressed, and is fit for a terminal.

    has_types = True

    @property
    @abstractmethod
    def ending(self) -> str: ...


class File(ABC):
    """One input whose header has been read."""

    name: str
    names: Sequence[str]
    kind: str  # Messages call its format by this name.
    options: Sequence[str] = ()  # These of `FOR_SOME_FORMATS` apply to it.
    may_lack_columns = False  # In some formats, a file need not have all the columns of its table's other files.
    unwritable: Mapping[str, str] = {}  # Reading loses the named type of each of these columns.
    schema: pa.Schema | None = None  # Only a file whose columns have types has a schema.

    @abstractmethod
    def pieces(self) -> Sequence[Piece]: ...

    @abstractmethod
    def target(self) -> Target:
        """How its rows are written unless the user says otherwise."""

    def remarks(self) -> Sequence[str]:
        """What the user should know of how it is read."""
        return ()

    def followed_by(self, sources: Sequence[Source]) -> "File | None":
        """These small files as one, if the format gains by that and they are plainly written like this one."""
        return None
