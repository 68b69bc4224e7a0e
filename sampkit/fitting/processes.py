"""The outside programs of one run, in this process or on a worker."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from sampkit.core.errors import Error, quoted


class Processes:
    """The programs that are running. Once one fails, all are stopped and no more start."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or os.urandom(8).hex()
        _BY_NAME[self._name] = self
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._stopped = False
        self.failure: Error | None = None

    def run(self, words: Sequence[str], stdout: Path, stderr: Path, folder: str) -> int:
        """In the caller's working folder, if a worker has it too."""
        with self._lock, stdout.open("wb") as out, stderr.open("wb") as err:
            if self._stopped:
                raise Error("it was not started.")
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    process_group=0,
                    cwd=folder if os.path.isdir(folder) else None,
                )
            except OSError as error:
                raise Error(f"cannot run {quoted(words[0])}: {error.strerror}. Check its path.") from None
            self._running.add(process)
        status = process.wait()
        _end(process)
        with self._lock:
            self._running.discard(process)
        return status

    def stop(self, failure: Error | None = None) -> None:
        with self._lock:
            self._stopped, self.failure = True, self.failure or failure
            for process in self._running:
                _end(process)

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self._name,)  # The tasks on a worker then share one, and it can be stopped.


_BY_NAME = WeakValueDictionary[str, Processes]()
_NAMING = threading.Lock()


def _named(name: str) -> Processes:
    with _NAMING:
        return _BY_NAME.get(name) or Processes(name)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a program and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        os.killpg(process.pid, signal.SIGKILL)
