"""The one reader: any number of CSV or Parquet inputs as a single table that streams in batches."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from sampkit.core.arrays import MAX_ROWS, Array, in_threads
from sampkit.core.errors import Error, NoRows, counted, listed, quoted, suggestion
from sampkit.core.notes import note, progress
from sampkit.io.formats.csv.read import TextBlock, TextFile
from sampkit.io.formats.parquet import ParquetBlock, ParquetFile
from sampkit.io.sources import Source, expand
from sampkit.io.values import Spelling, as_text, as_typed
from sampkit.options import Reading

R = TypeVar("R")


@dataclass(frozen=True)
class Batch:
    """The rows from `start` to `stop` of a table. Designs count rows this way; `numbers` is what users see."""

    block: TextBlock | ParquetBlock
    start: int
    first_number: int
    kept: Array | None  # the block's rows that --drop-missing left
    folder_values: Sequence[str | None]

    @property
    def stop(self) -> int:
        return self.start + (self.block.rows if self.kept is None else len(self.kept))

    def in_block(self, rows: Array) -> Array:
        return rows if self.kept is None else self.kept[rows]

    def numbers(self, rows: Array) -> Array:
        rows = self.in_block(rows)
        numbers: Array = self.first_number + rows + np.searchsorted(self.block.gaps, rows, "right")
        return numbers

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        """Text from CSV; typed values from Parquet."""
        width = len(self.block.file.names)
        stored = [column for column in columns if column < width]
        found = dict(zip(stored, self.block.cells(stored))) if stored else {}
        for column in set(columns) - set(stored):
            found[column] = pl.repeat(self.folder_values[column - width], self.block.rows, dtype=pl.String, eager=True)
        return [found[column] if self.kept is None else found[column].gather(self.kept) for column in columns]

    def text(self, columns: Sequence[int]) -> list[pl.Series]:
        return [as_text(cells) for cells in self.cells(columns)]

    def place(self, row: int) -> str:
        return self.block.place(int(self.in_block(np.array(row))))


class Table:
    def __init__(self, paths: Sequence[str], options: Reading, name: str | None = None) -> None:
        if options.header:
            options.refuse("no_header", "contradicts --header. Give one of them")
        if options.no_header:
            options.refuse("units_rows", "needs a header. Use --skip-rows")
        self.options, self.spelling = options, Spelling.of(options)
        self.folders = [Path(path) for path in paths if Path(path).is_dir()]
        inputs = expand(paths)
        self.sources = [Source(path, options.encoding, name) for path, _ in inputs]
        self.files = [ParquetFile(s) if s.is_parquet else TextFile(s, options) for s in self.sources]
        self.name = name or (paths[0] if len(paths) == 1 and self.folders else self.sources[0].name)
        first = self.files[0]
        self.folder_names = [key for key in inputs[0][1] if key not in first.names]
        self.names = first.names + self.folder_names
        for file, (_, values) in zip(self.files[1:], inputs[1:]):
            _check_alike(first, file, list(inputs[0][1]), list(values))
        self._folder_values = [[values[key] for key in self.folder_names] for _, values in inputs]
        self._dropped = np.zeros(0, np.int64)
        self._rows: int | None = None

    @property
    def rows(self) -> int:
        if self._rows is None:
            for _ in self.map(lambda batch: None, [], "checking"):
                pass
        assert self._rows is not None
        return self._rows

    def matches(self, name: str) -> list[int]:
        exact = [index for index, known in enumerate(self.names) if known == name]
        loose = _loosely(f"column_{name}" if self.options.no_header and name.isdigit() else name)
        return exact or [index for index, known in enumerate(self.names) if _loosely(known) == loose]

    def find(self, name: str, flag: str) -> int:
        found = self.matches(name)
        if not found:
            one_column = len(self.names) == 1 and not self.sources[0].is_parquet
            hint = " The file reads as one column: give its separator with -d." * one_column
            raise Error(f"{flag}: no column {quoted(name)} in {self.name}. {suggestion(name, self.names)}{hint}")
        if len(found) > 1:
            names = listed([self.names[index] for index in found])
            raise Error(f"{flag}: {quoted(name)} fits {len(found)} columns of {self.name} ({names}). Rename one.")
        return found[0]

    def split_names(self, lists: Sequence[str]) -> list[str]:
        """Take "a,b" apart, unless a column has that very name."""
        return [name for text in lists for name in ([text] if self.matches(text) else text.split(","))]

    def find_all(self, lists: Sequence[str], flag: str) -> list[int]:
        return list(dict.fromkeys(self.find(name, flag) for name in self.split_names(lists)))

    def batches(self, columns: Sequence[int] | None = None) -> Iterator[Batch]:
        """One pass. `columns` names all that will be asked of each batch; None allows any."""
        position = number = 0
        for file, folder_values in zip(self.files, self._folder_values):
            stored = columns and [column for column in columns if column < len(file.names)]
            for block in file.blocks(stored) if isinstance(file, ParquetFile) else file.blocks():
                before, through = np.searchsorted(self._dropped, [position, position + block.rows])
                dropped = self._dropped[before:through] - position
                kept = np.delete(np.arange(block.rows), dropped) if len(dropped) else None
                if block.rows > len(dropped):
                    yield Batch(block, position - int(before), number, kept, folder_values)
                position, number = position + block.rows, number + block.rows + len(block.gaps)
                if position > MAX_ROWS:
                    raise Error(f"{self.name} passes the limit of {MAX_ROWS:,} rows. Work shard by shard.")
        if not position:
            raise NoRows(f"{self.name} has a header but no rows. If its one line is data, add --no-header.")
        self._rows = position - len(self._dropped)

    def map(self, work: Callable[[Batch], R], columns: Sequence[int] | None, label: str = "reading") -> Iterator[R]:
        total = sum(file.estimated_blocks() for file in self.files)
        return progress(in_threads(work, self.batches(columns)), label, total)

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        batch = next(batch for batch in self.batches([]) if row < batch.stop)
        return batch.place(row - batch.start)

    def text_at(self, row: int, columns: Sequence[int]) -> list[str | None]:
        batch = next(batch for batch in self.batches(columns) if row < batch.stop)
        return [text[row - batch.start] for text in batch.text(columns)]

    def drop_missing(self, columns: Sequence[int]) -> None:
        """Under --drop-missing, hide the rows that lack any of these columns from every later pass."""
        if not self.options.drop_missing:
            return
        if not columns:
            raise Error("--drop-missing has nothing to do here (a missing stratum is kept). Leave it out.")

        def lacking(batch: Batch) -> Array:
            missing = [self.spelling.is_missing(text).to_numpy() for text in batch.text(columns)]
            return batch.start + np.flatnonzero(np.any(missing, axis=0))

        dropped = np.concatenate(list(self.map(lacking, columns)))
        names = listed([self.names[column] for column in dict.fromkeys(columns)])
        if len(dropped) == self.rows:
            raise Error(f"{self.name}: every row lacks a value in {names}. Check the columns and --na.")
        self._rows, self._dropped = self.rows - len(dropped), dropped
        note(f"{self.name}: dropped {counted(len(dropped), 'row')} with a missing value in {names}")


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", as_typed(name)).strip().casefold()


def _check_alike(
    first: TextFile | ParquetFile, other: TextFile | ParquetFile, first_keys: list[str], other_keys: list[str]
) -> None:
    pair = f"{first.source.name} and {other.source.name}"
    if type(first) is not type(other):
        raise Error(f"{pair} mix CSV and Parquet. Convert one: sampkit sample FILE -p 100% -o NEW.parquet")
    ours, theirs = first.names + first_keys, other.names + other_keys
    if ours != theirs:
        odd = sorted(set(ours) ^ set(theirs))
        how = f"only one has {listed(odd)}" if odd else "their order or number differs"
        raise Error(f"{pair} have different columns: {how}. Give them one header, or run them separately.")
    if isinstance(first, ParquetFile) and isinstance(other, ParquetFile):
        for left, right in zip(first.schema, other.schema):
            if left.type != right.type:
                raise Error(
                    f"{pair} have different columns: {quoted(left.name)} is {left.type} in one and {right.type} in "
                    "the other. Write them with one schema, or run them separately."
                )
