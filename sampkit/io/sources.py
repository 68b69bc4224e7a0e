"""From a path to plain, seekable bytes: pipes, compressed and re-encoded files are spooled to disk."""

import hashlib
import io
import os
import stat
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from sampkit.core.errors import Error, quoted
from sampkit.io.stores import LocalFile, Span, Spool

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_FOREIGN = {
    b"PK\x03\x04": "an Excel (.xlsx) or zip file. Save the sheet as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "an Excel (.xls) file. Save the sheet as CSV",
    b"\xfd7zXZ\x00": "xz-compressed. Pipe it through xzcat",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
    **{b"BZh%d1AY" % level: "bzip2-compressed. Pipe it through bzcat" for level in range(1, 10)},
}


@dataclass(frozen=True)
class Source:
    """One input file or pipe."""

    name: str
    path: Path | None  # None for a pipe
    stat: os.stat_result
    original: Span  # the bytes as they came
    content: Span  # uncompressed
    spool: Spool  # for whatever else has to be kept while the input is in use

    def decoded(self, encoding: str) -> "Source":
        """The same text in UTF-8."""
        try:
            text = io.TextIOWrapper(self.content.open(), encoding, newline="")
            return replace(self, content=self.spool.fill(lambda size: text.read(size).encode()))
        except LookupError:
            raise Error(f"`encoding`: {quoted(encoding)} is unknown. Try cp1252, latin-1 or utf-16.") from None
        except UnicodeError as error:
            raise Error(f"{self.name} is not {encoding} text ({error}). Give another `encoding`.") from None

    def check_unchanged(self) -> None:
        if self.path:
            self.original.read(0, 0)

    def sha256(self) -> str:
        return hashlib.file_digest(self.original.open(), "sha256").hexdigest()


def open_source(given: str, spool: Spool, name: str | None = None) -> Source:
    """`given` is a path, or - for stdin."""
    name = name or ("stdin" if given == "-" else given)
    with nullcontext(sys.stdin.buffer) if given == "-" else open(given, "rb") as file:
        seen = os.fstat(file.fileno())
        if stat.S_ISREG(seen.st_mode) and given != "-" and not given.startswith(("/dev/std", "/dev/fd/")):
            path: Path | None = Path(given).absolute()
            original = Span(LocalFile(name, Path(given).absolute(), seen), 0, seen.st_size)
        else:
            path, original = None, spool.fill(file.read)
    content = _decompressed(original, name, spool)
    head = content.read(0, 16)
    for magic, what in _FOREIGN.items():
        if head.startswith(magic):
            raise Error(f"{name} is {what}.")
    return Source(name, path, seen, original, content, spool)


def _decompressed(data: Span, name: str, spool: Spool) -> Span:
    head = data.read(0, 4)
    for magic, codec in _CODECS.items():
        if head.startswith(magic):
            try:
                return spool.fill(pa.CompressedInputStream(data.open(), codec).read)
            except (OSError, pa.ArrowException) as error:
                raise Error(f"{name} is damaged or cut short ({error}). Fetch it again.") from None
    return data
