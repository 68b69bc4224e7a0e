"""Outputs appear together and whole, or not at all."""

import fcntl
import os
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType

from sampkit.core.errors import Error
from sampkit.core.host import uninterrupted
from sampkit.core.urls import is_url
from sampkit.storage.output_stream import Output, cannot_write
from sampkit.storage.uploads import Uploads
from sampkit.storage.volumes import resolved

_STDOUT = ("-", "/dev/stdout", "/dev/fd/1")


Identity = tuple[int, int] | str | None  # Whatever a file is called, its device and number, or its URL, identify it.


def identity_of(found: os.stat_result) -> Identity:
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _make_folders(folder: Path) -> list[Path]:
    """Returns those that were not there, the outermost first."""
    missing = [each for each in (*reversed(folder.parents), folder) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    return missing


def sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every file system can sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Staging:
    """Files are written under hidden names beside their targets, and renamed once all are complete."""

    def __init__(
        self, inputs: Sequence[Identity], checksum: bool = False, durable: bool = True, together: bool = True
    ) -> None:
        self._inputs, self._uploads = set(filter(None, inputs)), Uploads(together)
        self._checksum, self._durable, self._locks = checksum, durable, ExitStack()
        self._pending: dict[Path, Path] = {}
        self._made_folders: list[Path] = []
        self.outputs: list[Output] = []

    def check(self, name: str | None) -> os.stat_result | None:
        """Refuse a target that would destroy or join an input; return what is there now."""
        if name and is_url(name):
            if resolved(name) in self._inputs:
                raise Error(f"{name} is also an input. Write to another file.")
            return None
        name = None if name in _STDOUT else name
        try:
            found = os.stat(1 if name is None else name)
        except (FileNotFoundError, NotADirectoryError):
            found = None
        if found and identity_of(found) in self._inputs:
            raise Error(f"{name or 'stdout'} is also an input. Write to another file.")
        if found and stat.S_ISDIR(found.st_mode):
            raise Error(f"{name} is a folder. Name a file; `out_dir` writes parts into a folder.")
        if name and found and stat.S_ISREG(found.st_mode) and not (found.st_mode & 0o222 and os.access(name, os.W_OK)):
            raise Error(f"{name} is read-only, so it is not replaced. Write to another file, or make it writable.")
        return found

    def lock(self, folder: str) -> None:
        """Keep other runs out of a folder until this one's files are in place. A store has no such lock."""
        if is_url(folder):
            return
        try:
            made = _make_folders(Path(folder).resolve())
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise cannot_write(folder, error) from None
        self._locks.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another run is writing into {folder}. Wait for it, or choose another folder.") from None
        except OSError:
            pass  # Some network file systems have no locks on folders.
        self._made_folders += made

    def open(self, name: str | None, compression: str | None = None) -> Output:
        name = None if name in _STDOUT else name
        found, path = self.check(name), None
        try:
            if name is None:
                descriptor = os.dup(1)
            elif is_url(name):
                path, descriptor = name, self._uploads.create(name)
            elif found and not stat.S_ISREG(found.st_mode):
                descriptor = os.open(name, os.O_WRONLY)  # A pipe or device cannot be replaced.
            else:
                path, descriptor = name, self._create(Path(name).resolve(), found)
        except OSError as error:
            raise cannot_write(name or "stdout", error) from None
        self.outputs.append(Output(descriptor, name or "stdout", path, self._checksum, compression))
        self.outputs[-1].is_durable = self._durable and path is not None and not is_url(path)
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
        with self._locks:
            try:
                if not failed:
                    for output in self.outputs:
                        output.close()
                    self._uploads.send()
                    with uninterrupted():
                        self._rename()
            finally:
                with uninterrupted():
                    self._clean_up()

    def _rename(self) -> None:
        self._uploads.rename()
        for target, staged in self._pending.items():
            staged.replace(target)
        for folder in {target.parent for target in self._pending} if self._durable else ():
            sync_folder(folder)

    def _clean_up(self) -> None:
        for output in self.outputs:
            output.is_durable = False
            output.close()
        for staged in self._pending.values():
            with suppress(OSError):
                staged.unlink()
        for folder in reversed(self._made_folders):
            with suppress(OSError):
                folder.rmdir()  # A folder goes only if nothing arrived in it.
        self._uploads.clean_up()
