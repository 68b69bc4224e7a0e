"""Tables whose cells are set apart by runs of spaces or tabs."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import polars as pl

from sampkit.io.formats.csv.records import Record
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_WORD = r"[^ \t\r\n]+"
_CELL = rf'(?:"[^"]*")+|{_WORD}'


def with_tabs(source: Source, quotes: bool) -> Source:
    """The same lines, with one tab between cells."""
    return source.converted(partial(_tabbed, source.name, _CELL if quotes else _WORD))


def _tabbed(name: str, cell: str, content: Span) -> Iterator[bytes]:
    lines = content.slice(len(BOM_UTF8) if content.read(0, 3) == BOM_UTF8 else 0, content.size).lines(name)
    while some := list(islice(lines, 1 << 14)):
        yield (pl.Series(some).str.extract_all(cell).list.join("\t") + "\n").str.join().item().encode("latin-1")


def cut_at_spaces(rows: Sequence[Record]) -> list[Record]:
    return [row._replace(cells=re.findall(_CELL, row.raw)) for row in rows]
