"""Bytes on their way out."""

import hashlib
import io
import os
import sys
from functools import partial
from threading import Thread
from typing import Any, NamedTuple

import pyarrow as pa
from zlib_ng import zlib_ng

from sampkit.core.arrays import spans
from sampkit.core.errors import Error
from sampkit.core.executor import cores, ordered_map
from sampkit.storage.spans import WRITE_BYTES

_GZIP_MEMBER, _GZIP_WINDOW = 1 << 20, 31  # The window's size in bits has 16 added for gzip's header.
_WRITE_BEHIND = 8 << 20


class OutputRecord(NamedTuple):
    """Of a finished output."""

    name: str
    path: str | None  # Stdout, a pipe or a device has no path.
    rows: int
    sha256: str | None


class Output(io.RawIOBase):
    """To a file, or to stdout (`path` is None)."""

    def __init__(self, descriptor: int, name: str, path: str | None, checksum: bool, compression: str | None) -> None:
        self._descriptor, self.name, self.path, self._compression = descriptor, name, path, compression
        self.digest = hashlib.sha256() if checksum else None
        self.rows = self.size = self._on_its_way = 0
        self.is_durable = False  # A durable file must be on the disk before it gets its name.
        self.writer: Thread | None = None  # Such a thread ends once it finds the output closed.

    def compressing(self) -> Any:
        """The stream to write text to. It must be closed first."""
        if self._compression == "gz":
            return _Gzip(self)
        return pa.CompressedOutputStream(self, "zstd") if self._compression == "zst" else self

    def record(self) -> OutputRecord:
        return OutputRecord(self.name, self.path, self.rows, self.digest.hexdigest() if self.digest else None)

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        """Nothing is buffered."""

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        if self.closed:
            return len(whole)  # After a failure, a compressor that is thrown away still writes its ending.
        if self.digest:
            self.digest.update(whole)
        try:
            while left:
                left = left[os.write(self._descriptor, left[:WRITE_BYTES]) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            raise cannot_write(self.name, error) from None
        self.size += len(whole)
        if self.is_durable and self.size - self._on_its_way > _WRITE_BEHIND:
            self._start_writing_to_disk()
        return len(whole)

    def _start_writing_to_disk(self) -> None:
        """So that the disk works while we do, and the sync at the end has little to wait for."""
        if sys.platform == "linux":  # On Linux this advice starts the writing, and does not wait for it.
            os.posix_fadvise(self._descriptor, self._on_its_way, self.size - self._on_its_way, os.POSIX_FADV_DONTNEED)
        self._on_its_way = self.size

    def close(self) -> None:
        if not self.closed:
            super().close()
            # The writer must end before its descriptor is reused. A pipe could stall it, so there we do not wait.
            if self.writer and self.path:
                self.writer.join()
            try:
                if self.is_durable:
                    os.fsync(self._descriptor)
            except OSError as error:
                raise cannot_write(self.name, error) from None
            finally:
                os.close(self._descriptor)


class _Gzip:
    """A gzip file may be several end to end, so they are compressed side by side. Each holds the same amount."""

    def __init__(self, output: Output) -> None:
        self._output, self._waiting = output, bytearray()

    def write(self, data: Any) -> None:
        self._waiting += memoryview(data)
        if len(self._waiting) > _GZIP_MEMBER * cores():
            self._compress((len(self._waiting) - 1) // _GZIP_MEMBER * _GZIP_MEMBER)

    def _compress(self, size: int) -> None:
        members = (self._waiting[start:stop] for start, stop in spans(max(size, 1), _GZIP_MEMBER))
        # ISA-L, which reads gzip, would write other bytes on another processor.
        for member in ordered_map(partial(zlib_ng.compress, level=3, wbits=_GZIP_WINDOW), members):
            self._output.write(member)
        del self._waiting[:size]

    def close(self) -> None:
        self._compress(len(self._waiting))


def cannot_write(name: str, error: OSError) -> Error:
    return Error(f"cannot write {name}: {error.strerror}. Check the path, its permissions and the free space.")
