"""Opening only the first lines of a text, so that the head of an endless pipe or a large archive is quick."""

from dataclasses import replace
from itertools import islice
from typing import Any

from sampkit.core.errors import Error, NoRows
from sampkit.io.formats.jsonl.json_documents import JsonArray
from sampkit.io.formats.known_formats import FORMATS
from sampkit.io.opening import filtered, paths_in, table_of
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Table
from sampkit.storage.sources import Source, is_pipe, open_stream
from sampkit.storage.spans import Span
from sampkit.storage.volumes import volume_of

_SPARE_LINES = 250  # A file's layout is judged by its first 200.


def open_prefix(data: Any, reading: ReadOptions, rows: int) -> Table | None:
    """A table that has at least the first `rows`. None if the data is not one file or pipe."""
    paths = paths_in(data) or []
    if len(paths) != 1 or not (paths[0] == "-" or volume_of(paths[0]).is_file(paths[0])):
        return None
    source, pieces = open_stream(paths[0])
    spool, lines, wanted, fault = source.spool, 0, rows + _SPARE_LINES, None
    for piece in pieces:
        lines += piece.count(b"\n")
        spool.fill([piece])
        whole = replace(source, content=Span(spool, 0, spool.size))
        if not _is_in_lines(whole, reading):
            if not is_pipe(paths[0]):
                return None
            spool.fill(pieces)
            break
        while lines >= wanted:
            try:
                table = table_of(_first_lines(whole, wanted), replace(reading, footer_rows=0))
                if filtered(replace(table, silent=True)).checked().rows >= rows:
                    return replace(table, reading=reading)
            except NoRows:
                pass
            except Error as error:
                # The cut may have fallen inside quotes. A fault that stays where it is lies in the file.
                if error.args == fault and "never closed" not in error.args[0]:
                    raise
                fault = error.args
            wanted *= 2
    return table_of(replace(source, content=Span(spool, 0, spool.size)), reading)


def _is_in_lines(source: Source, reading: ReadOptions) -> bool:
    is_binary = source.content.read(0, 2) == b"PK" or any(
        each.recognises(source) for each in FORMATS if not each.is_text
    )
    return not (is_binary or reading.encoding or reading.records or JsonArray().recognises(source))


def _first_lines(source: Source, count: int) -> Source:
    size = sum(map(len, islice(source.content.lines(source.name), count)))
    return replace(source, content=source.content.slice(0, size))
