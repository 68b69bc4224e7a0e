"""Which format rows are written in."""

from dataclasses import dataclass
from pathlib import Path

from sampkit.core.errors import Error, quoted
from sampkit.io.formats.interface import Target
from sampkit.io.formats.registry import BY_ENDING, COMPRESSIONS
from sampkit.io.table import Table

_UNWRITABLE = {"xlsx", "xls", "json", "jsonl", "ndjson", "zip", "bz2", "xz", "feather", "arrow"} - set(BY_ENDING)


@dataclass(frozen=True)
class FileKind:
    target: Target
    compression: str | None = None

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
    if suffixes and suffixes[-1] in _UNWRITABLE:
        raise Error(f"`output`: cannot write rows as .{suffixes[-1]}. Use .csv, .tsv, .csv.gz, .csv.zst or .parquet.")
    ending, compression = _parse(suffixes)
    target = table.files[0].target()
    if to is not None:
        asked, asked_compression = _parse(to.lower().split("."))
        if not asked:
            raise Error(f"`to`: {quoted(to)} is not a format. Choose csv, tsv, parquet, csv.gz or csv.zst.")
        if ending and BY_ENDING[ending] is not BY_ENDING[asked]:
            raise Error(f"`to={quoted(to)}` contradicts the extension of {path}. Give one of them.")
        target, compression = BY_ENDING[asked].target(asked, None), compression or asked_compression
    elif ending:
        target = BY_ENDING[ending].target(ending, target)
    elif (stdout or compression) and not target.is_text:
        target = BY_ENDING["csv"].target("csv", None)
    if compression and not target.is_text:
        raise Error(f"{target.ending.title()} is compressed already. Leave out .gz or .zst.")
    return FileKind(target, compression)
