"""Which format rows are written in."""

from collections.abc import Sequence
from pathlib import Path

from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.io.chunks import Target
from sampkit.io.formats.excel import Excel
from sampkit.io.formats.interface import Encoder
from sampkit.io.formats.known_formats import BY_ENDING, COMPRESSIONS
from sampkit.io.table import Dataset, Table

_UNWRITABLE = {"json", "zip", "bz2", "xz", *Excel.endings}
_WRITABLE = "csv, tsv, jsonl, parquet or arrow; .gz or .zst compresses text"


@frozen
class FileKind:
    target: Target
    compression: str | None = None

    def encoder(self, dataset: Dataset, indices: bool = False, nullable: Sequence[int] = ()) -> Encoder:
        return BY_ENDING.get(self.target.ending, BY_ENDING["csv"]).encoder(self.target, dataset, indices, nullable)

    @property
    def suffix(self) -> str:
        return f".{self.target.ending}.{self.compression}" if self.compression else f".{self.target.ending}"


def _parse(words: list[str]) -> tuple[str | None, str | None]:
    """The format's ending and the compression, in words such as ["csv", "gz"]."""
    compression = None
    if words and words[-1] in COMPRESSIONS:
        *words, compression = words
    return words[-1] if words and words[-1] in BY_ENDING else None, compression


def choose_kind(table: Table, to: str | None = None, path: str | None = None, stdout: bool = False) -> FileKind:
    """By `to`, else by the path's extension, else as the input."""
    suffixes = Path(path or "").name.lower().split(".")[1:]
    ending, compression = _parse(suffixes)
    if (named := ending or "".join(suffixes[-1:])) in _UNWRITABLE:
        raise Error(f"`output`: cannot write rows as .{named}. Use .parquet, .arrow, .csv, .tsv or .jsonl.")
    target = table.files[0].target()
    if to is not None:
        asked, asked_compression = _parse(to.lower().split("."))
        if not asked or asked in _UNWRITABLE:
            raise Error(f"`to`: {quoted(to)} cannot be written. Choose {_WRITABLE}.")
        if ending and BY_ENDING[ending] is not BY_ENDING[asked]:
            raise Error(f"`to={quoted(to)}` contradicts the extension of {path}. Give one of them.")
        target, compression = (
            BY_ENDING[asked].target(asked, None if asked == "csv" else target),
            compression or asked_compression,
        )
    elif ending:
        target = BY_ENDING[ending].target(ending, target)
    elif (stdout or compression) and not target.is_text:
        target = BY_ENDING["csv"].target("csv", None)
    if compression and not target.is_text:
        raise Error(f"{target.ending.title()} takes no further compression. Leave out .gz or .zst.")
    return FileKind(target, compression)
