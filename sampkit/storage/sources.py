"""From a path to plain, seekable bytes: pipes, compressed and re-encoded files are spooled to disk."""

import bz2
import hashlib
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, quoted
from sampkit.core.executor import Executor, read_ahead
from sampkit.core.frozen import frozen
from sampkit.core.urls import is_url
from sampkit.storage.spans import LocalFile, Span, Spool
from sampkit.storage.staging import Identity, identity_of
from sampkit.storage.volumes import absolute, resolved, volume_of, whole_path

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": igzip.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(pa.CompressedInputStream, compression="zstd"),
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE: tuple[Any, ...] = (isal_zlib.error, lzma.LZMAError, pa.ArrowException)
_FOREIGN = {
    rb"PK\x03\x04": "a zip file that is damaged or lies inside another, and no readable .xlsx workbook. Unzip it",
    rb"\xd0\xcf\x11\xe0": "an Office file, and no readable workbook. Remove any password, or save the sheet as CSV",
    rb"\$FL[23]@": "an SPSS file. Save it as CSV or Parquet",
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00": "a Stata file. Save it as CSV or Parquet",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file. Save it as CSV or Parquet",
    rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]": "an R data file. Save it as CSV or Parquet",
    rb"\x89HDF|MATLAB \d\.\d MAT|CDF[\x01\x02\x05]": "an HDF5, MATLAB or NetCDF file. Save it as CSV or Parquet",
    rb"\x93NUMPY|\x80[\x02-\x05]": "a NumPy or pickle file. Give the array or frame in Python, or save it as Parquet",
    rb"%PDF-": "a PDF file. Export its table as CSV",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive. Unpack it, and give the file or folder",
    rb"\x04\x22\x4d\x18": "lz4-compressed. Pipe it through lz4cat",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive. Unpack it, and give the file or folder",
    rb"PARE[^a-zA-Z ,;\r\n]": "encrypted Parquet. Decrypt it first",
    rb"FEA1[\x00-\x08]": "Feather version 1. Save it again as Arrow or Parquet",
    rb"ORC[\x00-\x08\x0b-\x0c\x0e-\x1f]": "an ORC file. Save it as Parquet",
    rb"Obj\x01": "an Avro file. Save it as Parquet",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV",
    rb"(?i)(\s*%[^\n]*\n)*\s*@relation\s": "an ARFF file. Convert it to CSV",
}


@frozen
class Source:
    """One input file or pipe."""

    name: str
    path: str | None  # The path is absolute, or None for a pipe.
    identity: Identity
    original: Span  # These are the bytes as they came.
    content: Span  # The content is uncompressed.
    executor: Executor  # Any pass that is needed to open it runs here.
    spool: Spool  # The spool keeps whatever else is needed while the input is in use.
    member: str = ""  # It is its path inside an archive.

    @property
    def whole_path(self) -> str:
        path = "/".join(filter(None, [whole_path(self.path) if self.path else self.name, self.member]))
        return path.encode(errors="surrogateescape").decode(errors="replace")

    def decoded(self, encoding: str) -> "Source":
        """The same text in UTF-8."""
        return self.converted(partial(_decoded, self.name, encoding))

    def converted(self, convert: Callable[[Span], Iterable[Any]]) -> "Source":
        return replace(self, content=self.content.converted(convert, self.spool))

    def refuse_foreign(self) -> None:
        """Name what would else be taken for broken text."""
        head = self.content.read(0, 1 << 16)
        for pattern, what in _FOREIGN.items():
            if re.match(pattern, head):
                raise Error(f"{self.name} is {what}.")

    def members(self) -> list["Source"]:
        """The files in a zip archive, in the order of their names. There are none if it is no archive."""
        try:
            names = zipfile.ZipFile(self.content.open()).namelist() if self.content.read(0, 2) == b"PK" else []
        except (zipfile.BadZipFile, OSError):
            return []
        return [replace(self, name=f"{self.name}/{name}", member=name) for name in sorted(names) if name[-1] != "/"]

    def unpacked(self) -> "Source":
        """For one of the `members`."""
        content = self.converted(partial(_unzipped, self.name, self.member)).content
        return replace(self, content=_uncompressed(content, self.name, self.spool))

    def check_unchanged(self) -> None:
        if self.path:
            self.original.read(0, 0)

    def sha256(self) -> str:
        return sha256_of(self.original)


def sha256_of(data: Span) -> str:
    digest = hashlib.sha256()
    for start, stop in spans(data.size, 1 << 23):
        digest.update(data.read(start, stop - start))
    return digest.hexdigest()


def is_pipe(given: str) -> bool:
    """Or anything else that can be read only once, and only here."""
    return given == "-" or given.startswith(("/dev/std", "/dev/fd/")) or not (is_url(given) or os.path.isfile(given))


def open_file(path: str, name: str, spool: Spool, executor: Executor) -> Source:
    original = volume_of(path).span(path, name)
    return Source(
        name, path, _identity(original, path), original, _uncompressed(original, name, spool), executor, spool
    )


def open_pipe(given: str, spool: Spool) -> Source:
    name = "stdin" if given == "-" else given
    with nullcontext(sys.stdin.buffer) if given == "-" else open(given, "rb") as file:
        identity, original = identity_of(os.fstat(file.fileno())), spool.fill(_pieces(file))
    return Source(name, None, identity, original, _uncompressed(original, name, spool), Executor(), spool)


def _pieces(stream: Any) -> Iterator[Any]:
    while data := stream.read(1 << 20):
        yield data


def _decoded(name: str, encoding: str, data: Span) -> Iterator[bytes]:
    try:
        yield from map(
            str.encode, _pieces(io.TextIOWrapper(io.BufferedReader(data.open(), 1 << 22), encoding, newline=""))
        )
    except LookupError:
        raise Error(f"`encoding`: {quoted(encoding)} is unknown. Try cp1252, latin-1 or utf-16.") from None
    except UnicodeError as error:
        raise Error(f"{name} is not {encoding} text ({error}). Give another `encoding`.") from None


def _uncompressed(data: Span, name: str, spool: Spool) -> Span:
    mark = _compression_of(data.read(0, 10))
    return data.converted(partial(_decompressed, name, mark), spool) if mark else data


def _unzipped(name: str, member: str, data: Span) -> Iterator[bytes]:
    try:
        with zipfile.ZipFile(io.BufferedReader(data.open(), 1 << 22)) as archive, archive.open(member) as file:
            yield from _pieces(file)
    except (zipfile.BadZipFile, OSError, EOFError, zlib.error, lzma.LZMAError, RuntimeError) as error:
        raise Error(f"{name} cannot be unpacked ({error}). Unzip it, and give the file or folder.") from None


def _decompressed(name: str, mark: bytes, data: Span) -> Iterator[bytes]:
    pieces = _inflated(name, mark, io.BufferedReader(data.open(), 1 << 22))
    return read_ahead(pieces) if data.size > 1 << 22 else pieces


def _inflated(name: str, mark: bytes, stream: Any) -> Iterator[bytes]:
    try:
        yield from _pieces(_DECOMPRESSORS[mark](stream))
    except (OSError, EOFError, *_DAMAGE) as error:
        if "too much memory" in str(error):
            raise Error(f"{name} is zstd with a long window. Pipe it through zstd -dc --long=31.") from None
        raise Error(f"{name} is damaged or cut short ({error}). Fetch it again.") from None


def open_stream(given: str) -> tuple[Source, Iterator[bytes]]:
    """A source that is still empty, and its uncompressed bytes as they arrive."""
    name, spool = "stdin" if given == "-" else given, Spool()
    nothing = Span(spool, 0, 0)
    if not is_pipe(given):
        original = volume_of(given).span(absolute(given), name)
        source = Source(name, absolute(given), _identity(original, given), original, nothing, Executor(), spool)
        return source, _as_they_arrive(name, io.BufferedReader(original.open(), 1 << 18))
    file: Any = sys.stdin.buffer if given == "-" else open(given, "rb")  # noqa: SIM115 - It is read after this returns.
    source = Source(name, None, identity_of(os.fstat(file.fileno())), nothing, nothing, Executor(), spool)
    return source, _as_they_arrive(name, file)


def _as_they_arrive(name: str, stream: Any) -> Iterator[bytes]:
    if mark := _compression_of(stream.peek(10)):
        return _inflated(name, mark, stream)
    return iter(partial(stream.read1, 1 << 18), b"")


def _compression_of(head: bytes) -> bytes | None:
    return next((mark for mark in _DECOMPRESSORS if re.match(mark, head)), None)


def _identity(original: Span, path: str) -> Identity:
    return identity_of(original.store.seen) if isinstance(original.store, LocalFile) else resolved(path)
