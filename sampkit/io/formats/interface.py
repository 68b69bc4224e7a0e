"""What a format implements. docs/architecture.md says how to add one.

To read, a `Format` opens a `File`, which is cut into `Piece`s, each of which becomes a checked `Chunk` of rows.
To write, a `Target` makes an `Encoder`, which turns chosen rows into what its `Sink` takes.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.io.read_options import ReadOptions
from sampkit.storage.output_stream import Output
from sampkit.storage.sources import Source

if TYPE_CHECKING:
    from sampkit.io.blocks import Block
    from sampkit.io.table import Dataset

MAX_COLUMNS = 100_000
Added = Mapping[str, pl.Series]  # cells to append to rows, by column name
Picker = Callable[[Array, Added], pa.Table]  # encodes some rows of one block


def block_bytes(columns: int) -> int:
    """Larger for wide tables, where the cost of a block is per column. The variable is for tests."""
    return max(1, int(os.environ.get("SAMPKIT_BLOCK_BYTES", min(max(4 << 20, columns << 14), 20 << 20))))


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
    def lazy(self, columns: Sequence[int]) -> pl.LazyFrame:
        """The text of these columns, named by `column_key`."""


class TypedChunk(Chunk):
    @abstractmethod
    def arrow(self, columns: Sequence[int]) -> pa.Table:
        """These columns as they are stored. They come in ascending order."""


class File(ABC):
    """One input whose header has been read."""

    name: str
    names: Sequence[str]
    kind: str  # what messages call its format
    options: Sequence[str] = ()  # those of `FOR_SOME_FORMATS` that apply to it
    may_lack_columns = False  # that other files of its table have
    unwritable: Mapping[str, str] = {}  # columns whose type is lost on reading, with its name
    schema: pa.Schema | None = None  # if its columns have types

    @abstractmethod
    def pieces(self) -> Sequence[Piece]: ...

    @abstractmethod
    def target(self) -> "Target":
        """How its rows are written unless the user says otherwise."""

    def remarks(self) -> Sequence[str]:
        """What the user should know of how it is read."""
        return ()

    def followed_by(self, sources: Sequence[Source]) -> "File | None":
        """These small files as one, if the format gains by that and they are plainly written like this one."""
        return None


class Sink(Protocol):
    def write(self, rows: pa.Table) -> None: ...
    def close(self) -> None: ...


class Encoder(ABC):
    """Turns the rows of one dataset into what one format's sink takes."""

    @abstractmethod
    def picker(self, block: "Block") -> Picker:
        """Reads the block once, for any number of selections."""

    @abstractmethod
    def from_cells(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        """Rows that are not in the input, from the text of each column."""

    @abstractmethod
    def sink(self, output: Output, added: Sequence[str]) -> Sink: ...


class Target(ABC):
    """A way to write rows."""

    is_text = False  # so it can be compressed, and is fit for a terminal

    has_types = True

    @property
    @abstractmethod
    def ending(self) -> str: ...

    @abstractmethod
    def encoder(self, dataset: "Dataset", indices: bool = False, nullable: Sequence[int] = ()) -> Encoder:
        """With `indices`, the one column is `row`. New rows may lack values in the `nullable` columns."""


class Format(ABC):
    endings: Sequence[str]

    is_text = False  # so `encoding` applies
    rank = 0  # a folder gives only the files of the lowest rank in it

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """By content, never by name."""

    @abstractmethod
    def open(self, source: Source, reading: ReadOptions) -> File: ...

    @abstractmethod
    def target(self, ending: str, like: Target | None) -> Target:
        """How to write a file with this ending. `like` is the input's way, to be kept where the ending allows."""
