"""What a format implements. docs/architecture.md says how to add one.

To read, a `Format` opens a `File` (`io/chunks.py`).
To write, it makes an `Encoder`, which turns chosen rows into what its `Sink` takes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.errors import Error
from sampkit.io.blocks import Block
from sampkit.io.chunks import File, Target
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.output_stream import Output
from sampkit.storage.sources import Source

Added = Mapping[str, pl.Series]  # These cells are appended to rows, by column name.
Picker = Callable[[Array, Added], pa.Table]  # A picker encodes some rows of one block.


class Sink(Protocol):
    def write(self, rows: pa.Table) -> None: ...
    def close(self) -> None: ...


class Encoder(ABC):
    """Turns the rows of one dataset into what one format's sink takes."""

    @abstractmethod
    def picker(self, block: Block) -> Picker:
        """Reads the block once, for any number of selections."""

    @abstractmethod
    def from_cells(self, cells: Sequence[pl.Series | pa.ChunkedArray], added: Added) -> pa.Table:
        """Rows that are not in the input, from the text of each column."""

    @abstractmethod
    def sink(self, output: Output, added: Sequence[str]) -> Sink: ...


class Format(ABC):
    endings: Sequence[str]

    is_text = False  # `encoding` applies only to text.
    rank = 0  # A folder gives only the files of the lowest rank in it.

    @abstractmethod
    def recognises(self, source: Source) -> bool:
        """By content, never by name."""

    @abstractmethod
    def open(self, source: Source, reading: ReadOptions) -> File: ...

    @abstractmethod
    def target(self, ending: str, like: Target | None) -> Target:
        """How to write a file with this ending. `like` is the input's way, to be kept where the ending allows."""

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        """With `indices`, the one column is `row`. New rows may lack values in the `nullable` columns."""
        raise Error(f"rows cannot be written as .{target.ending}. Choose another format with `to`.")
