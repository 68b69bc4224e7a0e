"""Finding a table's columns by the names, patterns and forms that users give."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeVar

import polars as pl
import pyarrow as pa

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.frozen import frozen
from sampkit.io.blocks import Block
from sampkit.io.chunks import File
from sampkit.io.derived import FurtherColumns
from sampkit.io.deriving import derived_column, hint_for
from sampkit.io.read_options import ReadOptions
from sampkit.io.shapes import Shape, loosely
from sampkit.parsing.spelling import Spelling

R = TypeVar("R")


@frozen
class NamedColumns(ABC):
    name: str
    names: Sequence[str]
    files: Sequence[File]
    shapes: Sequence[Shape]  # There is one for each file.
    reading: ReadOptions

    @abstractmethod
    def head(self, columns: Sequence[int], rows: int = 1000) -> list[pl.Series]:
        """The cells of the first rows, without a pass over the table."""

    @abstractmethod
    def results(self, work: Callable[[Block], R], columns: Sequence[int]) -> Iterator[R]:
        """What `work` makes of these columns of each block that has rows."""

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of(self.reading.na, self.reading.decimal_comma, self.reading.label_case == "ignore")

    @property
    def schema(self) -> pa.Schema | None:
        """None for text, which has no types."""
        return self.files[0].schema if self.shapes[0].schema is None else self.shapes[0].schema

    @property
    def is_delimited(self) -> bool:
        return "delimiter" in self.files[0].options

    @property
    def further(self) -> FurtherColumns:
        return self.shapes[0].further

    @cached_property
    def listed_names(self) -> list[str]:
        """Those of its columns, and of the fields inside them."""
        return [*self.names, *self.further.names[: self.further.listed]]

    @property
    def all_names(self) -> list[str]:
        """By column number, with those that have been derived so far."""
        is_as_listed = len(self.further.names) == self.further.listed
        return self.listed_names if is_as_listed else [*self.names, *self.further.names]

    @cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for column, name in enumerate(self.listed_names):
            found.setdefault(loosely(name), []).append(column)
        return found

    def matches(self, name: str) -> list[int]:
        is_numbered = self.reading.no_header and name.isdigit()
        if alike := self._by_loose_name.get(loosely(f"column_{name}" if is_numbered else name), []):
            alike = [column for column in alike if column < len(self.names)] or alike
            return [column for column in alike if self.listed_names[column] == name] or alike
        if re.fullmatch(r"@[1-9]\d*", name):
            return [int(name[1:]) - 1] if int(name[1:]) <= len(self.names) else []
        derived = derived_column(self, name.strip())
        return [] if derived is None else [derived]

    def find(self, name: str, keyword: str) -> int:
        found = self.matches(name)
        if not found:
            hint = ""
            if len(self.names) == 1 and self.is_delimited:
                hint = " The file reads as one column: give its separator with `delimiter`."
            advice = hint_for(self, name) or suggestion(name, self.listed_names)
            raise Error(f"`{keyword}`: no column {quoted(name)} in {self.name}. {advice}{hint}")
        if len(found) > 1 and not all(self.results(partial(_are_equal, found), found)):
            names = ", ".join(f"{quoted(self.all_names[column])} is @{column + 1}" for column in found[:5])
            raise Error(
                f"`{keyword}`: {quoted(name)} fits {len(found)} columns of {self.name}. Name one by its place: {names}."
            )
        return found[0]

    def split_names(self, lists: Sequence[str]) -> list[str]:
        """Take "a,b" apart and fill in any *, unless a column has that very name."""
        names = (name for text in lists for name in ([text] if self.matches(text) else text.split(",")))
        return [found for name in names for found in self._fitting(name)]

    def _fitting(self, pattern: str) -> list[str]:
        """Case is ignored only if no name fits exactly."""
        if "*" not in pattern or self.matches(pattern):
            return [pattern]
        names = self.listed_names if "." in pattern else self.names
        for spelt in (str.strip, loosely):
            shape = re.compile(".*".join(map(re.escape, spelt(pattern).split("*"))), re.DOTALL)
            if found := [name for name in names if shape.fullmatch(spelt(name))]:
                return found
        return [pattern]

    def find_all(self, lists: Sequence[str], keyword: str) -> list[int]:
        return list(dict.fromkeys(self.find(name, keyword) for name in self.split_names(lists)))


def _are_equal(columns: Sequence[int], block: Block) -> bool:
    first, *others = block.text(columns)
    return all(first.equals(other) for other in others)
