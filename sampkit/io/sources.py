"""From the paths a user gives to plain, seekable bytes: pipes and compressed files are spooled to disk."""

import hashlib
import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from sampkit.core.errors import Error, counted, listed
from sampkit.core.notes import note

MAX_ROW_BYTES = 32 << 20
DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".gz", ".zst"}
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_FOREIGN = {
    b"PK\x03\x04": "an Excel (.xlsx) or zip file. Save the sheet as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "an Excel (.xls) file. Save the sheet as CSV",
    b"\xfd7zXZ\x00": "xz-compressed. Pipe it through xzcat",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
    **{b"BZh%d1AY" % level: "bzip2-compressed. Pipe it through bzcat" for level in range(1, 10)},
}


class Spool:
    """Bytes kept on disk in a file that has no name, so that nothing can leave it behind."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the run
        self.size = 0

    def write(self, data: bytes) -> int:
        """Append, and return where the data starts."""
        try:
            self.file.write(data)
            self.file.flush()
        except OSError as error:
            folder = tempfile.gettempdir()
            raise Error(f"cannot write to {folder}: {error.strerror}. Free some space or set TMPDIR.") from None
        self.size += len(data)
        return self.size - len(data)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), size, offset)


class Source:
    """One input, as uncompressed UTF-8 or Parquet that can be read many times."""

    def __init__(self, given: str, encoding: str | None = None, name: str | None = None) -> None:
        self.name = name or ("stdin" if given == "-" else given)
        self._piped = self._spool = None
        with nullcontext(sys.stdin.buffer) if given == "-" else open(given, "rb") as file:
            self.stat = os.fstat(file.fileno())
            is_file = stat.S_ISREG(self.stat.st_mode) and not given.startswith(("/dev/std", "/dev/fd/"))
            self.path = Path(given) if is_file and given != "-" else None
            if not self.path:
                self._piped = self._spool = Spool()
                shutil.copyfileobj(file, self._spool, 1 << 20)
        self._decompress()
        head = self.read(0, 16)
        self.is_parquet = head.startswith(b"PAR1") and (head[4:5] < b" " or self.read(self.size - 4, 4) == b"PAR1")
        for magic, what in _FOREIGN.items():
            if head.startswith(magic):
                raise Error(f"{self.name} is {what}.")
        if encoding and not self.is_parquet:
            self._decode(encoding)

    @property
    def size(self) -> int:
        return self._spool.size if self._spool else self.stat.st_size

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if self._spool:
            return open(os.dup(self._spool.file.fileno()), "rb", buffering=0)
        assert self.path
        return self.path.open("rb", buffering=0)

    def read(self, offset: int, size: int) -> bytes:
        with self.open() as file:
            data = os.pread(file.fileno(), size, offset)
        self.check_unchanged()
        return data

    def lines(self, offset: int, end: int) -> Iterator[str]:
        """Lines with their endings, as Latin-1: one character per byte, whatever the bytes are."""
        step = 1 << 16
        while offset < end:
            lines = self.read(offset, min(step, end - offset)).splitlines(keepends=True)
            if offset + step < end:
                lines.pop()  # it may be cut short
            if not lines and step > MAX_ROW_BYTES:
                raise Error(f"{self.name} has a line longer than the limit of {MAX_ROW_BYTES >> 20} MB a row.")
            step = step if lines else min(step * 4, MAX_ROW_BYTES + 2)
            for line in lines:
                offset += len(line)
                yield line.decode("latin-1")

    def check_unchanged(self) -> None:
        if self.path and not self._spool:
            then, now = self.stat, self.path.stat()
            if (then.st_ino, then.st_size, then.st_mtime_ns) != (now.st_ino, now.st_size, now.st_mtime_ns):
                raise Error(f"{self.name} changed while it was being read. Run again once it is complete.")

    def sha256(self) -> str:
        """Of the bytes as they came, before any decompression."""
        if self._piped:
            self._piped.file.seek(0)
            return hashlib.file_digest(self._piped.file, "sha256").hexdigest()
        assert self.path
        return file_sha256(self.path)

    def _decompress(self) -> None:
        head = self.read(0, 4)
        for codec in (codec for magic, codec in _CODECS.items() if head.startswith(magic)):
            import pyarrow as pa

            plain = Spool()
            with self.open() as file:
                file.seek(0)
                try:
                    shutil.copyfileobj(pa.CompressedInputStream(file, codec), plain, 1 << 20)
                except (OSError, pa.ArrowException) as error:
                    raise Error(f"{self.name} is damaged or cut short ({error}). Fetch it again.") from None
            self.check_unchanged()
            self._spool = plain

    def _decode(self, encoding: str) -> None:
        plain = Spool()
        with self.open() as file:
            file.seek(0)
            try:
                text = io.TextIOWrapper(file, encoding, newline="")
                while chunk := text.read(1 << 20):
                    plain.write(chunk.encode())
            except LookupError:
                raise Error(f'--encoding: "{encoding}" is unknown. Try cp1252, latin-1 or utf-16.') from None
            except UnicodeError as error:
                raise Error(f"{self.name} is not {encoding} text ({error}). Give another --encoding.") from None
        self.check_unchanged()
        self._spool = plain


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_files(folder: Path) -> list[Path]:
    """The tables in a folder and below it, in the order of their names."""
    found = sorted(path for path in folder.rglob("*") if not path.is_dir())
    shown = [path for path in found if not any(part[0] in "._" for part in path.relative_to(folder).parts)]
    tables = [path for path in shown if path.suffix.lower() in DATA_SUFFIXES]
    if not tables:
        raise Error(f"{folder} holds no .csv, .tsv or .parquet file. Name the files themselves.")
    if others := [path.name for path in shown if path.suffix.lower() not in DATA_SUFFIXES]:
        note(f"{folder}: passed over {counted(len(others), 'other file')}: {listed(others, most=3)}")
    return tables


def expand(given: Sequence[str]) -> list[tuple[str, dict[str, str | None]]]:
    """Each file to read, with the values of the name=value folders that it lies in."""
    given = given or ["-"]
    for name in given:
        if name != "-" and not os.path.exists(name):
            raise Error(f"{name}: no such file. Check the path, or give - to read stdin.")
    files = [file for name in given for file in (map(str, data_files(Path(name))) if os.path.isdir(name) else [name])]
    root = os.path.commonpath([os.path.abspath(name) for name in given])
    return [(file, _partition_values(Path(os.path.relpath(file, root)).parent)) for file in files]


def _partition_values(folder: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in folder.parts if "=" in part)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
