"""Running passes on a Dask cluster: the `dask` extra. Dask schedules the tasks, and repeats a lost worker's."""

import logging
import pickle
import re
import signal
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any

from sampkit import __version__
from sampkit.core.errors import Error, Unavailable, quoted
from sampkit.core.executor import B, Executor, R, T
from sampkit.core.host import uninterrupted

_TO_CONNECT, _FOR_A_WORKER = 5, 300  # These are seconds. A cloud may take minutes to start a worker.
_LOOPBACK = "127.0.0.1"


def executor_for(scheduler: Any) -> Executor:
    if scheduler is None:
        return Executor()
    is_address = isinstance(scheduler, str) and re.fullmatch(
        r"local(:[1-9]\d{0,2})?|(?!local:)(\w+://)?[^/@]+:\d+", scheduler
    )
    if not is_address and not hasattr(scheduler, "submit"):
        raise Error("`scheduler` takes local, local:N, an address such as tcp://host:8786, or a Dask Client.")
    return Cluster(scheduler)


class Cluster(Executor):
    """It connects when it is first used inside a `with`, and lets go at the end. Outside one, it uses threads."""

    is_local = False

    def __init__(self, scheduler: Any) -> None:
        self._scheduler, self._depth, self._to_close = scheduler, 0, ExitStack()
        self._client: Any = None
        self._slots = 0

    def __enter__(self) -> "Cluster":
        self._depth += 1
        return self

    def __exit__(self, *failure: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._client = None
            with uninterrupted():
                self._to_close.close()

    def slots(self) -> int:
        if not self._depth:
            return super().slots()
        self._connected()
        return self._slots

    def _connected(self) -> Any:
        if not self._client:
            self._client = (
                _connect(self._scheduler, self._to_close) if isinstance(self._scheduler, str) else self._scheduler
            )
            self._wait_for_a_worker()
            _check_versions(self._client)
        return self._client

    def _wait_for_a_worker(self) -> None:
        deadline, waiting = time.monotonic() + _FOR_A_WORKER, None
        while not (slots := sum(self._client.nthreads().values())):
            waiting = waiting or self._client.submit(int, pure=False)  # An adaptive cluster grows only for a task.
            if time.monotonic() > deadline:
                raise Error(
                    f"`scheduler` has had no worker for {_FOR_A_WORKER} seconds. Start some with: dask worker ADDRESS"
                )
            time.sleep(0.2)
        self._slots = slots

    def map(
        self,
        work: Callable[[T], R],
        items: Iterable[T],
        at_once: int | None = None,
        cancel: Callable[[], None] | None = None,
    ) -> Generator[R, None, None]:
        if not self._depth:
            yield from super().map(work, items, at_once, cancel)
            return
        client, pending = self._connected(), deque[Any]()
        try:
            for item in items:
                pending.append(self._submit(work, item))
                if len(pending) >= (at_once or 3 * self._slots):
                    yield self._next_result(pending)
            while pending:
                yield self._next_result(pending)
        finally:
            with suppress(Exception):  # The scheduler may be what failed.
                if pending and client.status == "running":
                    client.cancel(list(pending))
                if cancel and client.status == "running":
                    client.run(cancel)

    def map_batches(
        self, work: Callable[[T], R], batches: Iterable[B], load: Callable[[B], Iterable[T]]
    ) -> Iterator[R]:
        with closing(self.map(partial(_of_batch, work, load), batches)) as results:
            for some in results:
                yield from some

    def _submit(self, work: Callable[[T], R], item: T) -> Any:
        import cloudpickle  # Unlike pickle, it takes a function from a notebook.

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # A frame has no other way to the workers.
            return self._client.submit(_sampkit_task, __version__, cloudpickle.dumps((work, item)), pure=False)

    def _next_result(self, pending: deque[Any]) -> Any:
        from distributed import KilledWorker

        try:
            while not _is_done(pending[0]):
                self._wait_for_a_worker()
            worker, failure, result = pickle.loads(pending[0].result())
        except KilledWorker:
            raise Error(
                "a task killed every worker that ran it, perhaps for lack of memory. Give workers more."
            ) from None
        except Error:
            raise
        except Exception as error:
            raise Error(
                f"`scheduler`: the cluster failed ({type(error).__name__}). See its logs, and run again."
            ) from error
        pending.popleft()
        if isinstance(failure, OSError):
            raise Unavailable(
                f"the worker {worker} cannot use {failure.filename or 'a file'}: {failure.strerror or failure}. "
                "Every worker must see the files at the same paths."
            )
        if isinstance(failure, Unavailable):
            raise type(failure)(f"on the worker {worker}: {failure.args[0]}")
        if failure:
            raise failure
        return result


def _is_done(future: Any) -> bool:
    try:
        future.exception(timeout=2)
    except TimeoutError:
        return False
    return True


def _of_batch(work: Callable[[T], R], load: Callable[[B], Iterable[T]], batch: B) -> list[R]:
    return [work(item) for item in load(batch)]


def _sampkit_task(version: str, task: bytes) -> bytes:
    """A failure is sent back as a value, so that it keeps its type and is not logged as a crash."""
    import cloudpickle
    from distributed import get_worker

    try:
        if version != __version__:  # A worker that joined later has not been checked.
            raise Unavailable(f"sampkit is {__version__} there, and {version} here. Install the same everywhere.")
        work, item = pickle.loads(task)
        outcome = None, work(item)
    except Exception as failure:
        if not isinstance(failure, Error):
            failure.add_note(traceback.format_exc())
        outcome = failure, None  # type: ignore[assignment]
    return bytes(cloudpickle.dumps((get_worker().address, *outcome)))


def _check_versions(client: Any) -> None:
    # By a function of Python's own, which a worker without sampkit can run too.
    for worker, version in client.run(resolve_name, "sampkit:__version__", on_error="return").items():
        if version != __version__:
            found = f"sampkit {version}" if isinstance(version, str) else "no sampkit"
            raise Error(f"the worker {worker} has {found}, and this is {__version__}. Install the same everywhere.")


def _connect(address: str, to_close: ExitStack) -> Any:
    try:
        import distributed
    except ImportError:
        raise Error('`scheduler` needs Dask. Run pip install ".[dask]" in a clone of sampkit.') from None
    logger = logging.getLogger("distributed")
    to_close.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.CRITICAL)  # Whatever matters arrives as an error.
    local = re.fullmatch(r"local(?::(\d+))?", address)
    scheduler = to_close.enter_context(_local_cluster(int(local[1] or Executor().slots()))) if local else address
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Dask warns about other packages' versions.
            return to_close.enter_context(
                closing(distributed.Client(scheduler, timeout=_TO_CONNECT, set_as_default=False))
            )
    except (OSError, ValueError, TypeError, RuntimeError):
        raise Error(
            f"`scheduler`: nothing answers at {quoted(address)}. Check the address, and any TLS settings."
        ) from None


def _local_cluster(workers: int) -> Any:
    """A scheduler runs any code that reaches it, so nothing here listens beyond this machine."""
    import dask.config
    from distributed import LocalCluster

    no_pages: dict[str, Any] = {f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")}
    with dask.config.set({**no_pages, "distributed.worker.profile.enabled": False}):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
            memory_limit=0,
            env={"POLARS_MAX_THREADS": "1"},
            preload=[__name__],
        )


def dask_setup(worker: Any) -> None:
    """Runs in each local worker. Ctrl-C reaches them too, but it is for this run to end them."""
    with suppress(ValueError):
        signal.signal(signal.SIGINT, lambda *_: None)
