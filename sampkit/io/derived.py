"""Columns that are worked out from others as a block is read: bands, periods, list items and file names."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sampkit.core.errors import quoted
from sampkit.core.frozen import frozen
from sampkit.core.sorting import factorised, places_in
from sampkit.core.text import as_text, coded
from sampkit.parsing.cell_values import as_labels, as_values, is_time, read_numbers
from sampkit.parsing.dates import TimeError, parse_dates, parse_iso, split_clocks
from sampkit.parsing.spelling import Spelling

Path = tuple[int, tuple[str, ...]]  # It is a column, and the fields and list places that lead to a value inside it.

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PERIODS = {
    "hour": "%Y-%m-%d %H:00",
    "day": "%F",
    "week": "%G-W%V",
    "month": "%Y-%m",
    "quarter": "%Y-Q%q",
    "year": "%Y",
    "weekday": "%A",
}
_AN_HOUR = 3_600_000_000


class BadCell(Exception):
    """The block that holds the cell turns this into a message with its place."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


@frozen
class Derivation(ABC):
    source: int | None  # It is None if only the file matters.

    @abstractmethod
    def of(self, cells: pl.Series) -> pl.Series:
        """From the source's cells, or from one cell with the file's path."""

    def order(self) -> Sequence[str] | None:
        """Its labels, if their natural order is not that of their text."""
        return None


@frozen
class FileName(Derivation):
    of_folder: bool

    def of(self, cells: pl.Series) -> pl.Series:
        if self.of_folder:
            return cells.str.split("/").list.get(-2, null_on_oob=True)
        return cells.str.split("/").list.last().str.replace(r"(?i)(.)\.[a-z][a-z0-9]*(\.(gz|zst|bz2|xz|zip))?$", "$1")


@frozen
class JsonItem(Derivation):
    """It reaches into cells that hold JSON as text."""

    steps: Sequence[str]

    def of(self, cells: pl.Series) -> pl.Series:
        path = "".join(f"[{step}]" if step.lstrip("-").isdecimal() else f"[{step!r}]" for step in self.steps)
        return as_text(cells).str.json_path_match(f"${path}")


@frozen
class Numbers(Derivation):
    name: str
    spelling: Spelling

    def of(self, cells: pl.Series) -> pl.Series:
        numbers = read_numbers(cells, self.spelling)
        if len(strays := numbers.is_nan().arg_true()):
            cell = as_text(cells.gather(strays[:1]))[0]
            remedy = self.spelling.number_remedy(cell)
            raise BadCell(
                strays[0], f"column {quoted(self.name)} holds {quoted(cell)}, which is not a number. {remedy}"
            )
        return numbers


@frozen
class Bands(Derivation):
    """Its source holds numbers. Each band includes its upper edge."""

    edges: Sequence[float]
    labels: Sequence[str]

    def of(self, cells: pl.Series) -> pl.Series:
        numbers = cells.to_numpy()
        bands = pl.Series(places_in(np.array(self.edges), numbers)).set(cells.is_null(), None)
        return coded(pl.Series(self.labels, dtype=pl.String), bands)

    def order(self) -> Sequence[str]:
        return self.labels


@frozen
class Moments(Derivation):
    """Microseconds since 1970. `days` has those of the dates whose order of day and month the whole column told."""

    name: str
    spelling: Spelling
    pattern: str | None
    days: Mapping[str, int] | None = None

    def of(self, cells: pl.Series) -> pl.Series:
        if is_time(cells.dtype):
            return as_values(cells, self.spelling).dt.epoch("us")
        text = as_text(cells)
        if not self.pattern and not self.spelling.names_a_time and (iso := parse_iso(text)):
            return iso[0]
        distinct = text.drop_nulls().unique(maintain_order=True)  # Dates repeat, so each is read once.
        try:
            moments = self._parsed(as_labels(distinct, self.spelling))
        except TimeError as error:
            cell = distinct.filter(error.where)[0]
            raise BadCell((text == cell).arg_true()[0], self.problem(cell, error)) from None
        return text.replace_strict(distinct, moments, default=None, return_dtype=pl.Int64)

    def _parsed(self, labels: pl.Series) -> pl.Series:
        if not labels.count():
            return labels.cast(pl.Int64)
        if self.days is None:
            return parse_dates(labels, self.pattern)
        dates, clocks, _ = split_clocks(labels)
        return dates.replace_strict(self.days, default=None, return_dtype=pl.Int64) + clocks

    def problem(self, cell: str, error: TimeError) -> str:
        remedy = f". A pattern may follow the period, as in {self.name}:day:%d/%m/%Y" * ("time_format" in error.problem)
        return f"column {quoted(self.name)} holds {quoted(cell)}, {error.problem}{remedy}."


@frozen
class Periods(Derivation):
    """Its source holds `Moments`."""

    period: str

    def of(self, cells: pl.Series) -> pl.Series:
        step = _AN_HOUR if self.period == "hour" else 24 * _AN_HOUR
        distinct, codes = factorised(cells.fill_null(strategy="min").fill_null(0).to_numpy() // step)
        labels = pl.Series(distinct * step).cast(pl.Datetime("us")).dt.strftime(PERIODS[self.period])
        return coded(labels, pl.Series(codes).set(cells.is_null(), None) if cells.has_nulls() else pl.Series(codes))

    def order(self) -> Sequence[str] | None:
        return WEEKDAYS if self.period == "weekday" else None


@dataclass(eq=False)
class FurtherColumns:
    """Those that can be named besides a table's own. They are numbered after its own, and are never written.

    The fields of nested values are listed from the start, and any other is added when it is first named.
    """

    names: list[str] = field(default_factory=list)
    origins: list[Path | Derivation] = field(default_factory=list)
    listed: int = 0

    def place_of(self, name: str, origin: Callable[[], Path | Derivation]) -> int:
        if name not in self.names:
            made = origin()
            self.names.append(name)
            self.origins.append(made)
        return self.names.index(name)
