"""Where a text file's table starts and ends: after its preamble, and before its footer."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from sampkit.core.errors import Error
from sampkit.io.formats.csv.layout import Body
from sampkit.io.formats.csv.records import HAS_NUL, Record, Syntax, read_records
from sampkit.io.read_options import ReadOptions
from sampkit.storage.sources import Source

_UTF16_OR_32 = re.compile(rb"\xff\xfe|\xfe\xff|\x00\x00\xfe\xff|([^\x00]\x00){2}|(\x00[^\x00]){2}")
_PLAIN_REMARK = re.compile(r"#([\s#]|[^,;\t|]*$)")
_LEFT_TO_JUDGE = 2  # The header may be the last of the remarks at the top.


class Start(NamedTuple):
    offset: int
    line: int
    delimiter: str | None  # The file may declare it.
    remarks: int  # So many lines were stepped over unasked.


def lines_from(source: Source, start: int, stop: int | None = None) -> Iterator[str]:
    return source.content.slice(start, source.content.size if stop is None else stop).lines(source.name)


def find_start(source: Source, reading: ReadOptions, syntax: Syntax, find_titles: bool) -> Start:
    """Step over a BOM, the lines of `skip_rows`, Excel's sep= line and comments."""
    first = source.content.read(0, 4)
    if _UTF16_OR_32.match(first):
        raise Error(f"{source.name} is not UTF-8. If it is Unicode text from Windows, add `encoding='utf-16'`.")
    if b"\0" in source.content.read(0, 1 << 12):
        raise Error(f"{source.name} {HAS_NUL}.")
    offset, line, declared = len(BOM_UTF8) if first.startswith(BOM_UTF8) else 0, 1, None
    for text in lines_from(source, offset):
        if match := re.fullmatch(r'"?sep=([^\w"])"?[,;\t]*\r?\n?', text, re.IGNORECASE):
            declared = match[1]
        elif line > (reading.skip_rows or 0) and not syntax.is_comment(text):
            break
        offset, line = offset + len(text), line + 1
    remarks = _remarks(source, offset)[:-_LEFT_TO_JUDGE] if find_titles else []
    return Start(offset + sum(map(len, remarks)), line + len(remarks), declared, len(remarks))


def _remarks(source: Source, offset: int) -> list[str]:
    """A run of lines that start with #, unless they may be rows such as #fff,white."""
    marked = takewhile(lambda text: text.startswith("#"), lines_from(source, offset))
    run = list(islice(marked, 10_000))
    is_plain = len(run) > 10 and sum(map(bool, map(_PLAIN_REMARK.match, run))) > len(run) / 2
    has_rows_below = not next(lines_from(source, offset + sum(map(len, run))), "#").startswith("#")
    return run if has_rows_below and (is_plain or all(text.startswith("# ") for text in run)) else []


def last_lines(source: Source, start: int, end: int, syntax: Syntax) -> Iterator[Record]:
    """Each as a record of its own, the last first."""
    offset = max(start, end - (1 << 18))
    lines = source.content.read(offset, end - offset).splitlines(keepends=True)
    for line in reversed(lines[1:] if offset > start else lines):  # The first may be cut short.
        text = line.decode("latin-1")
        yield next(read_records([text], syntax), Record([text], text, 1, 0, 2))


def find_footer(name: str, last: Sequence[Record], count: int, body: Body) -> Sequence[Record]:
    """The last lines that hold `count` filled ones. People also count the blank ones, so those may make up for data."""
    filled = [place for place, row in enumerate(last) if not row.is_empty()]
    if len(filled) < count:
        raise Error(f"`footer_rows`: {name} has no footer that long. Give a smaller number.")
    first_row = next((place for place in filled[:count] if body.is_like_data(last[place])), 0)
    return last[:first_row] if first_row - filled[0] >= count else last[: filled[count - 1] + 1]
