"""Types for the columns of a text file: only those that lose nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial, reduce

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.io.blocks import Block
from sampkit.io.table import Dataset
from sampkit.parsing.cell_values import as_numbers, is_missing
from sampkit.parsing.spelling import Spelling

_FIRST_LOOK, _ROWS_GLANCED_AT = 8, 1000
_NUMBERS = {pa.int64(): pl.Int64(), pa.float64(): pl.Float64()}
_PLAIN_NUMBERS = {
    pa.int64(): r"0|-?[1-9][0-9]{0,13}",
    pa.float64(): r"-?(0|[1-9][0-9]{0,6})(\.0|\.[0-9]{0,5}[1-9])?",
}


def _is_float(text: pl.Series) -> pl.Series:
    # Programs write 5.0 and 1e-07 for floats; neither says more than the value does.
    fits = text.str.contains(r"^-?(0|[1-9][0-9]*)(\.0|\.[0-9]*[1-9])?$") & (text.str.len_bytes() <= 15)
    unsure = (~fits).arg_true()
    unsure = unsure.filter(text.gather(unsure).cast(pl.Float64, strict=False).is_finite())
    long = text.gather(unsure)
    exact = (as_text(long.cast(pl.Float64)) == long) & long.str.contains(".", literal=True)
    with_exponent = long.filter(long.str.contains("e[-+]")).unique()
    short = [cell for cell in with_exponent if Decimal(cell) == Decimal(repr(float(cell)))]
    return fits.scatter(unsure, exact | long.is_in(short)) if len(unsure) else fits


Test = Callable[[pl.Series], pl.Series]
_CODE_OR_LONG = r"^\s*[-+]?(0\d|\d{16,}\s*$)"  # It matches 007, or a whole number that a float could round.


def _is_whole(text: pl.Series) -> pl.Series:
    return text.cast(pl.Int64, strict=False).cast(pl.String) == text


def _is_date(text: pl.Series) -> pl.Series:
    return (text.str.to_date("%F", strict=False).cast(pl.String) == text) & (text.str.len_bytes() == 10)


@frozen
class Typing:
    """Keeps every cell's text: a column gets a type only if the text can be had back from its values."""

    def tests(self) -> dict[str, Test]:
        """Whether each cell fits a type. The first type that fits a whole column wins."""
        return {"int64": _is_whole, "double": _is_float, "bool": _is_flag, "date32": _is_date}

    def plain_patterns(self) -> Mapping[pa.DataType, str]:
        """A cell that matches one passes the test of its type, and that of floats."""
        return _PLAIN_NUMBERS

    def read_as(self, kind: pa.DataType) -> pl.DataType:
        """How `convert` is best given the cells of a column of this type."""
        return _NUMBERS.get(kind, pl.String())

    def is_absent(self, text: pl.Series) -> pl.Series:
        return text.is_null() | (text == "")

    def types(self, dataset: Dataset) -> list[pa.DataType]:
        """The first rows show which columns are text, and need no further look, and which may be plain numbers."""
        first, columns = dataset.filled_blocks[0], range(len(dataset.names))
        if len(dataset.filled_blocks) == 1:
            return self.types_of([first.text(columns)])
        head = first.only_rows(np.arange(min(first.rows, _ROWS_GLANCED_AT))).text(columns)
        glance, patterns = self._examine(head), {}
        for column, kind in enumerate(self._chosen([glance])):
            pattern = self.plain_patterns().get(kind)
            if pattern and head[column].str.contains(f"^({pattern})$").all():
                patterns[column] = pattern
        may_be_typed = np.asarray(glance[0].any(axis=0))
        examine = partial(self._examine_block, may_be_typed, patterns)
        return self._chosen([glance, *dataset.map(examine, None)])

    def types_of(self, blocks: Iterable[Sequence[pl.Series]]) -> list[pa.DataType]:
        """For text that is already in memory."""
        return self._chosen(map(self._examine, blocks))

    def _chosen(self, examined: Iterable[tuple[Array, Array]]) -> list[pa.DataType]:
        fits, has_values = reduce(_merge, examined)
        names = [*self.tests(), "string"]
        return [pa.type_for_alias(names[int(np.argmax([*column, True]))]) for column in (fits & has_values).T]

    def _examine_block(self, is_open: Array, patterns: Mapping[int, str], block: Block) -> tuple[Array, Array]:
        """A column that is not examined rules out no type."""
        columns = np.flatnonzero(is_open).tolist()
        if patterns and block.surely_matches(patterns):
            columns = [column for column in columns if column not in patterns]
        fits, has_values = np.ones((len(self.tests()), len(is_open)), np.bool_), np.zeros(len(is_open), np.bool_)
        if columns:
            fits[:, columns], has_values[columns] = self._examine(block.text(columns))
        return fits, has_values

    def _examine(self, named: Sequence[pl.Series]) -> tuple[Array, Array]:
        """Which types fit each column of a block, and which columns have a value."""
        columns, width = [column.alias("") for column in named], len(named)
        stack = pl.concat(columns)
        absent = self.is_absent(stack).to_numpy().reshape(width, -1)
        fits = np.ones((len(self.tests()), width), np.bool_)
        is_whole = np.zeros(width, np.bool_)
        for open_columns, (name, test) in zip(fits, self.tests().items()):
            for rows in (_FIRST_LOOK, len(columns[0])):  # A few cells rule out most types.
                if len(chosen := np.flatnonzero(open_columns & ~(is_whole & (name == "double")))):
                    # End to end, so that a wide table does not cost a call per column.
                    text = pl.concat([columns[index].head(rows) for index in chosen], rechunk=True)
                    passed = test(text).fill_null(False).to_numpy().reshape(len(chosen), -1)
                    open_columns[chosen] = (passed | absent[chosen, :rows]).all(axis=1)
            if name == "int64":  # Whole numbers that are not too long fit a float as well.
                is_whole = open_columns & (
                    stack.str.len_bytes().fill_null(0).to_numpy().reshape(width, -1).max(axis=1) < 16
                )
        return fits, np.asarray(~absent.all(axis=1))

    def convert(self, cells: pl.Series, kind: pa.DataType) -> pa.Array:
        if cells.dtype == pl.String and kind != pa.string() and (absent := self.is_absent(cells)).any():
            cells = cells.set(absent, None)
        if cells.dtype == pl.String and kind in _NUMBERS:  # Polars parses numbers twice as fast as Arrow.
            cells = cells.cast(_NUMBERS[kind])
        return pa.nulls(len(cells), kind) if cells.null_count() == len(cells) else cells.to_arrow().cast(kind)


@frozen
class ValueTyping(Typing):
    """Keeps every cell's value, for a frame in memory: 1.10 is a number and NA is missing, but 007 is still text."""

    spelling: Spelling

    def tests(self) -> dict[str, Test]:
        return {**super().tests(), "double": self._is_number, "bool": lambda text: _is_flag(text.str.to_lowercase())}

    def plain_patterns(self) -> Mapping[pa.DataType, str]:
        return {} if self.spelling.decimal_comma else _PLAIN_NUMBERS

    def read_as(self, kind: pa.DataType) -> pl.DataType:
        return pl.String()

    def _is_number(self, text: pl.Series) -> pl.Series:
        return as_numbers(text, self.spelling).is_not_null() & ~text.str.contains(_CODE_OR_LONG)

    def is_absent(self, text: pl.Series) -> pl.Series:
        return is_missing(text, self.spelling)

    def convert(self, cells: pl.Series, kind: pa.DataType) -> pa.Array:
        return super().convert(as_numbers(cells, self.spelling) if kind == pa.float64() else cells, kind)


def _is_flag(text: pl.Series) -> pl.Series:
    return text.is_in(["true", "false"])


def _merge(earlier: tuple[Array, Array], later: tuple[Array, Array]) -> tuple[Array, Array]:
    return earlier[0] & later[0], earlier[1] | later[1]
