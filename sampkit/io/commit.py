"""Outputs appear together and whole, or not at all."""

import fcntl
import gzip
import hashlib
import io
import os
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Any

import pyarrow as pa

from sampkit.core.errors import Error
from sampkit.core.host import uninterrupted

_STDOUT = ("-", "/dev/stdout", "/dev/fd/1")


class Output(io.RawIOBase):
    """Bytes on their way to a file or to stdout (`path` is None)."""

    def __init__(self, descriptor: int, name: str, path: Path | None, checksum: bool, compression: str | None) -> None:
        self._descriptor, self.name, self.path, self._compression = descriptor, name, path, compression
        self.digest = hashlib.sha256() if checksum else None
        self.rows = self.size = 0

        self.is_durable = False  # so it must be on the disk before it gets its name

    def compressing(self) -> Any:
        """The stream to write text to. It must be closed first."""
        if self._compression == "gz":
            return gzip.GzipFile("", "wb", compresslevel=4, fileobj=self, mtime=0)
        return pa.CompressedOutputStream(self, "zstd") if self._compression == "zst" else self

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        """Nothing is buffered."""

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        if self.closed:
            return len(whole)  # after a failure, a compressor that is thrown away still writes its ending
        if self.digest:
            self.digest.update(whole)
        try:
            while left:
                left = left[os.write(self._descriptor, left) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _cannot_write(self.name, error) from None
        self.size += len(whole)
        return len(whole)

    def close(self) -> None:
        if not self.closed:
            super().close()
            try:
                if self.is_durable:
                    os.fsync(self._descriptor)
            except OSError as error:
                raise _cannot_write(self.name, error) from None
            finally:
                os.close(self._descriptor)


def _cannot_write(name: str, error: OSError) -> Error:
    return Error(f"cannot write {name}: {error.strerror}. Check the path, its permissions and the free space.")


def _make_folders(folder: Path) -> list[Path]:
    """Returns those that were not there, the outermost first."""
    missing = [each for each in (*reversed(folder.parents), folder) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    return missing


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Staging:
    """Files are written under hidden names beside their targets, and renamed once all are complete."""

    def __init__(self, inputs: Sequence[os.stat_result], checksum: bool = False, durable: bool = True) -> None:
        self._inputs = {(found.st_dev, found.st_ino) for found in inputs if stat.S_ISREG(found.st_mode)}
        self._checksum, self._durable, self._locks = checksum, durable, ExitStack()
        self._pending: dict[Path, Path] = {}
        self._made_folders: list[Path] = []
        self.outputs: list[Output] = []

    def check(self, name: str | None) -> os.stat_result | None:
        """Refuse a target that would destroy or join an input; return what is there now."""
        name = None if name in _STDOUT else name
        try:
            found = os.stat(1 if name is None else name)
        except (FileNotFoundError, NotADirectoryError):
            found = None
        if found and (found.st_dev, found.st_ino) in self._inputs:
            raise Error(f"{name or 'stdout'} is also an input. Write to another file.")
        if found and stat.S_ISDIR(found.st_mode):
            raise Error(f"{name} is a folder. Name a file; `out_dir` writes parts into a folder.")
        if name and found and stat.S_ISREG(found.st_mode) and not (found.st_mode & 0o222 and os.access(name, os.W_OK)):
            raise Error(f"{name} is read-only, so it is not replaced. Write to another file, or make it writable.")
        return found

    def lock(self, folder: Path) -> None:
        """Keep other runs out of a folder until this one's files are in place."""
        try:
            made = _make_folders(folder.resolve())
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise _cannot_write(str(folder), error) from None
        self._locks.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another run is writing into {folder}. Wait for it, or choose another folder.") from None
        except OSError:
            pass  # some network file systems have no locks on folders
        self._made_folders += made

    def open(self, name: str | None, compression: str | None = None) -> Output:
        name = None if name in _STDOUT else name
        found, path = self.check(name), None
        try:
            if name is None:
                descriptor = os.dup(1)
            elif found and not stat.S_ISREG(found.st_mode):
                descriptor = os.open(name, os.O_WRONLY)  # a pipe or device cannot be replaced
            else:
                path = Path(name)
                descriptor = self._create(path.resolve(), found)
        except OSError as error:
            raise _cannot_write(name or "stdout", error) from None
        self.outputs.append(Output(descriptor, name or "stdout", path, self._checksum, compression))
        self.outputs[-1].is_durable = self._durable and path is not None
        return self.outputs[-1]

    def _create(self, target: Path, old: os.stat_result | None) -> int:
        if target in self._pending:
            raise Error(f"{target.name} is named for two outputs. Give each its own file.")
        self._made_folders += _make_folders(target.parent)
        self._pending[target] = target.with_name(f".sampkit-{os.urandom(8).hex()}.tmp")
        descriptor = os.open(self._pending[target], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        if old:
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
        return descriptor

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, failed: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with uninterrupted(), self._locks:
            try:
                for output in self.outputs:
                    output.is_durable &= not failed
                    output.close()
                if not failed:
                    for target, staged in self._pending.items():
                        staged.replace(target)
                    for folder in {target.parent for target in self._pending} if self._durable else ():
                        _sync_folder(folder)
            finally:
                for staged in self._pending.values():
                    with suppress(OSError):
                        staged.unlink()
                for folder in reversed(self._made_folders):
                    with suppress(OSError):
                        folder.rmdir()  # only if nothing arrived in it
