"""Opening delimited text."""

from collections.abc import Sequence
from dataclasses import replace

from sampkit.io.chunks import Chunk, File, Piece, Target, block_bytes
from sampkit.io.formats.csv.aligned import with_tabs
from sampkit.io.formats.csv.csv_chunks import CsvPiece
from sampkit.io.formats.csv.csv_writer import CsvEncoder, CsvTarget
from sampkit.io.formats.csv.dialect import Dialect, sniff
from sampkit.io.formats.csv.grammar import Grammar, ValueInPadding
from sampkit.io.formats.csv.small_files import joined
from sampkit.io.formats.interface import Encoder, Format
from sampkit.io.read_options import FOR_DELIMITED_TEXT, WHITESPACE, ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.sources import Source


class CsvFile(File):
    kind, options = "CSV", FOR_DELIMITED_TEXT

    def __init__(self, source: Source, dialect: Dialect, pieces: Sequence[Piece] = ()) -> None:
        self.name, self.names, self._source, self._dialect = source.name, dialect.names, source, dialect
        grammar, step = Grammar(source.name, dialect), block_bytes(len(dialect.names))
        starts = range(dialect.start, dialect.end, step)
        self._pieces = pieces or [CsvPiece(source, grammar, start, min(start + step, dialect.end)) for start in starts]

    def pieces(self) -> Sequence[Piece]:
        return self._pieces

    def target(self) -> Target:
        syntax, header = self._dialect.syntax, self._dialect.header
        return CsvTarget(syntax.delimiter, header, header is not None, syntax.quotes)

    def remarks(self) -> Sequence[str]:
        return self._dialect.remarks

    def followed_by(self, sources: Sequence[Source]) -> File | None:
        head = self._source.content.read(0, self._dialect.start)
        chunk = joined(sources, head, self._dialect) if self._dialect.is_plain else None
        return CsvFile(sources[0], self._dialect, [chunk]) if chunk else None

    def has_values_in_padding(self) -> bool:
        """Only the whole file can show that an unnamed last column is empty."""
        chunk = None
        try:
            for piece, attempt in zip(self._pieces, self._source.executor.map(_attempt, self._pieces)):
                chunk = (attempt and attempt.following(chunk)) or piece.read_after(chunk)
        except ValueInPadding:
            return True
        return False


def _attempt(piece: Piece) -> Chunk | None:
    chunk = piece.attempt()
    return chunk and chunk.unloaded()


class Csv(Format):
    endings = ("csv", "tsv", "tab")

    is_text = True

    def recognises(self, source: Source) -> bool:
        return True

    def open(self, source: Source, reading: ReadOptions) -> File:
        if reading.delimiter == WHITESPACE:
            source, reading = with_tabs(source, not reading.no_quotes), replace(reading, delimiter="\t")
        dialect = sniff(source, reading)
        file = CsvFile(source, dialect)
        if dialect.trimmed and file.has_values_in_padding():
            return CsvFile(source, sniff(source, reading, trim=False))
        return file

    def target(self, ending: str, like: Target | None) -> Target:
        if ending != "csv":
            return CsvTarget("\t")
        return CsvTarget(like.delimiter if isinstance(like, CsvTarget) and like.delimiter != "\t" else ",")

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        assert isinstance(target, CsvTarget)
        return CsvEncoder(dataset, target, indices)
