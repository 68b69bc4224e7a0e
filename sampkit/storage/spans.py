"""Where bytes lie. A `Span` of them can be read by any thread, and sent to another process."""

import io
import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, ClassVar, Protocol

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, Unavailable

MAX_ROW_BYTES = 32 << 20
WRITE_BYTES = 1 << 18  # For larger writes Linux takes larger pages, which can be slow to get.
_IN_MEMORY = 1 << 20
_MOST_MADE_AGAIN = 8


class Store(Protocol):
    @property
    def is_shared(self) -> bool:
        """Whether another process can read it too."""

    @property
    def is_remote(self) -> bool:
        """If so, each read takes long, however little it asks for."""

    def read(self, offset: int, size: int) -> bytes: ...


def changed(name: str) -> Error:
    return Unavailable(f"{name} changed while it was being read. Run again once it is complete.")


@dataclass(frozen=True)
class LocalFile:
    """A file as it was when first seen. Reading it after it has changed is an error."""

    name: str
    path: Path
    seen: os.stat_result

    is_shared, is_remote = True, False

    def read(self, offset: int, size: int) -> bytes:
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            data, then, now = os.pread(descriptor, size, offset), self.seen, os.fstat(descriptor)
        finally:
            os.close(descriptor)
        # Each machine may number files its own way.
        is_another = then.st_dev == now.st_dev and then.st_ino != now.st_ino
        if is_another or (then.st_size, then.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
            raise changed(self.name)
        return data


@dataclass(frozen=True)
class InMemory:
    data: bytes

    is_shared = is_remote = False

    def read(self, offset: int, size: int) -> bytes:
        return self.data[offset : offset + size]


class Spool:
    """Bytes kept on disk in a file that has no name, so that nothing can leave it behind. A few stay in memory."""

    is_shared = is_remote = False

    def __init__(self, in_memory: int = _IN_MEMORY) -> None:
        self.size, self._in_memory = 0, in_memory
        self._file: IO[bytes] | None = None
        self._lock, self._kept, self._is_filling = threading.RLock(), 0, False

    def reserves(self, size: int) -> bool:
        """Whether so many more bytes may stay in memory. If so, they are counted."""
        with self._lock:
            fits = self._kept + size <= self._in_memory
            self._kept += size * fits
            return fits

    def write(self, data: Any) -> "Span":
        data = memoryview(data).cast("B")
        with self._lock:
            if not self._is_filling and self.reserves(len(data)):
                return as_span(bytes(data))
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115 - It lives as long as the spool.
                    weakref.finalize(self, self._file.close)
                self._file.writelines(data[start:stop] for start, stop in spans(len(data), WRITE_BYTES))
                self._file.flush()
            except OSError as error:
                folder = tempfile.gettempdir()
                raise Error(f"cannot write to {folder}: {error.strerror}. Free some space or set TMPDIR.") from None
            self.size += len(data)
            return Span(self, self.size - len(data), len(data))

    def fill(self, pieces: Iterable[Any]) -> "Span":
        """Append all of them, end to end."""
        with self._lock:
            start, self._is_filling = self.size, True
            try:
                for data in pieces:
                    self.write(data)
            finally:
                self._is_filling = False
            return Span(self, start, self.size - start)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset) if self._file else b""

    def mapped(self) -> mmap.mmap:
        """All that is on disk, as memory that the system reads when it is touched."""
        assert self._file
        return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, ()  # A copy starts empty, since each span carries its own bytes.


class Converted:
    """Bytes that are made from others, such as by decompressing them. Another process makes them again for itself."""

    is_remote = False
    # A process keeps what it made again, as its tasks often follow each other.
    _recent: ClassVar[dict[str, "Span"]] = {}
    _lock: ClassVar = threading.RLock()

    def __init__(self, original: "Span", convert: Callable[["Span"], Iterable[Any]], spool: Spool) -> None:
        self._original, self._convert, self._key = original, convert, os.urandom(8).hex()
        self._made: Span | None = spool.fill(convert(original))
        self.size, self.is_shared = self._made.size, original.store.is_shared

    def read(self, offset: int, size: int) -> bytes:
        return (self._made or self._made_again()).read(offset, size)

    def _made_again(self) -> "Span":
        with self._lock:
            made = self._recent.pop(self._key, None) or Spool().fill(self._convert(self._original))
            self._recent[self._key] = made
            if len(self._recent) > _MOST_MADE_AGAIN:
                del self._recent[next(iter(self._recent))]
            return made

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_made": None}


@dataclass(frozen=True)
class Span:
    """A range of bytes in a store."""

    store: Store
    offset: int
    size: int

    def slice(self, start: int, stop: int) -> "Span":
        start, stop = min(start, self.size), min(stop, self.size)
        return Span(self.store, self.offset + start, stop - start)

    def read(self, start: int = 0, size: int | None = None) -> bytes:
        part = self.slice(start, self.size if size is None else start + size)
        return self.store.read(part.offset, part.size)

    def converted(self, convert: Callable[["Span"], Iterable[Any]], spool: Spool) -> "Span":
        store = Converted(self, convert, spool)
        return Span(store, 0, store.size)

    def open(self) -> Any:
        """As a seekable binary file."""
        return _SpanFile(self)

    def lines(self, name: str) -> Iterator[str]:
        """Lines with their endings, as Latin-1: one character per byte, whatever the bytes are."""
        offset, step = 0, 1 << 16
        while offset < self.size:
            lines = self.read(offset, step).splitlines(keepends=True)
            if offset + step < self.size:
                lines.pop()  # The last line may be cut short.
            if not lines:
                if step > MAX_ROW_BYTES:
                    raise Error(f"{name} has a line longer than the limit of {MAX_ROW_BYTES >> 20} MB a row.")
                step = min(step * 4, MAX_ROW_BYTES + 2)
            elif step < 1 << 20:
                step *= 2  # Each read of a store takes a while.
            for line in lines:
                offset += len(line)
                yield line.decode("latin-1")

    def __reduce__(self) -> tuple[Any, ...]:
        if self.store.is_shared:
            return Span, (self.store, self.offset, self.size)
        return Span, (InMemory(self.read()), 0, self.size)  # No other process can open a spool.


def as_span(data: bytes) -> Span:
    return Span(InMemory(data), 0, len(data))


class _SpanFile(io.RawIOBase):
    def __init__(self, span: Span) -> None:
        self._span, self._position = span, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._span.size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = self._span.read(self._position, None if size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
