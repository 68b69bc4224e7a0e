"""Many small files as one chunk. Judging a file's layout costs more than reading a few rows.

They are joined only where there is nothing to judge: each starts with the very header of a file that has been judged,
starts and ends with plain data, and has nothing but rows. Else each is opened alone, and any doubt is raised there.
"""

from collections.abc import Sequence
from itertools import islice

from sampkit.core.arrays import Array
from sampkit.core.frozen import frozen
from sampkit.io.formats.csv import layout
from sampkit.io.formats.csv.csv_chunks import DelimitedChunk, ended
from sampkit.io.formats.csv.dialect import Dialect
from sampkit.io.formats.csv.grammar import Grammar
from sampkit.io.formats.csv.records import read_records
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span


@frozen
class JoinedChunk(DelimitedChunk):
    bodies: Sequence[tuple[str, Span]]  # Each pair has a file's name and its rows.

    def _data(self, is_kept: Array) -> tuple[bytes, Array]:
        return b"".join(ended(body.read()) for _, body in self.bodies), is_kept

    def place(self, row: int) -> str:
        places = (
            f"{name} line {record.line}"
            for name, body in self.bodies
            for record in self.grammar.records(body, self.grammar.dialect.line)
        )
        return next(islice(places, row, None))


def joined(sources: Sequence[Source], head: bytes, dialect: Dialect) -> JoinedChunk | None:
    """`head` is all that comes before the rows in the file that `dialect` is of."""
    contents, grammar = [source.content.read() for source in sources], Grammar(sources[0].name, dialect)
    bodies = [ended(content[len(head) :]) for content in contents]
    if not all(content.startswith(head) for content in contents) or not all(_is_plain(b, dialect) for b in bodies):
        return None
    data = b"".join(bodies)
    found = grammar.tidying(data)
    if not found or found.size < len(data) or found.skipped:
        return None
    spans = [(source.name, source.content.slice(len(head), source.content.size)) for source in sources]
    return JoinedChunk(grammar, found.rows, found.is_needless, spans)


def _is_plain(body: bytes, dialect: Dialect) -> bool:
    """No quote runs on into the next file, the first row is no row of units, and the last is none of totals."""
    lines = body.decode("latin-1").split("\n")
    first, last = (next(read_records([line], dialect.syntax), None) for line in (lines[0], lines[-2]))
    if not first or not last or body.count(b'"') % 2:
        return False
    return layout.is_plain(first, dialect.typed) and layout.is_plain(last, dialect.typed)
