"""Reading records that are known to be regular. Only with those can Polars' parser and a pattern be trusted."""

from collections.abc import Mapping

import polars as pl

from sampkit.io.chunks import column_key
from sampkit.io.formats.csv.dialect import Dialect

_MOST_COLUMNS = 100  # The pattern of a longer row takes too long to compile and to follow.


def parsed(records: bytes, dialect: Dialect, kinds: Mapping[int, pl.DataType]) -> pl.DataFrame:
    """Some columns, each of its kind. A cell that is empty, or that is no such number, is null."""
    # Polars would take some first bytes for a byte order mark, or for a sign of compression, so a row goes above them.
    filler = dialect.syntax.delimiter.join(["é"] * len(dialect.names)) + "\n"
    rows = pl.scan_csv(
        filler.encode() + records,
        has_header=False,
        separator=dialect.syntax.delimiter,
        quote_char='"' if dialect.syntax.quotes else None,
        schema={column_key(column): kinds.get(column, pl.String) for column in range(len(dialect.names))},
        ignore_errors=True,
    )
    return rows.select(map(column_key, kinds)).collect().slice(1).rechunk()


def all_match(records: bytes, dialect: Dialect, patterns: Mapping[int, str]) -> bool:
    """Whether each cell of these columns is empty or, as it stands, matches its pattern. False for a wide table."""
    if len(dialect.names) > _MOST_COLUMNS:
        return False
    delimiter = rf"\x{ord(dialect.syntax.delimiter):02x}"
    anything = rf'[^"\n{delimiter}]*|("[^"]*")+' if dialect.syntax.quotes else rf"[^\n{delimiter}]*"
    row = delimiter.join(f"({patterns.get(column, anything)})?" for column in range(len(dialect.names)))
    return bool(pl.Series([records]).cast(pl.String).str.contains(rf"\A({row}\n)*\z").item())
