"""Tables whose cells are set apart by runs of spaces or tabs."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from sampkit.io.formats.csv.records import Record
from sampkit.io.sources import Source

_WORD = r"[^ \t\r\n]+"
_CELL = rf'(?:"[^"]*")+|{_WORD}'


def with_tabs(source: Source, quotes: bool) -> Source:
    """The same lines, with one tab between cells."""
    content, start = source.content, source.spool.size
    lines = content.slice(len(BOM_UTF8) if content.read(0, 3) == BOM_UTF8 else 0, content.size).lines(source.name)
    while some := list(islice(lines, 1 << 14)):
        tabbed = pl.Series(some).str.extract_all(_CELL if quotes else _WORD).list.join("\t") + "\n"
        source.spool.write(tabbed.str.join().item().encode("latin-1"))
    return replace(source, content=source.spool.since(start))


def cut_at_spaces(rows: Sequence[Record]) -> list[Record]:
    return [row._replace(cells=re.findall(_CELL, row.raw)) for row in rows]
