"""All concurrency: a map whose results come in the order of its items, and lanes for its outputs."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import chain, count, islice
from typing import Any, TypeVar

import numpy as np
import polars as pl

from sampkit.core.arrays import Array, spans_between

T = TypeVar("T")
R = TypeVar("R")

B = TypeVar("B")
_MOST_BLOCKS_A_BATCH, _WORTH_THREADS = 16, 30_000
_ROWS_A_SPAN, _SPANS_A_TASK = 1 << 16, 8
# New threads take some milliseconds to spread over the cores. A map has its pool to itself, so maps can nest.
_IDLE_POOLS: defaultdict[int, list[ThreadPoolExecutor]] = defaultdict(list)
os.register_at_fork(after_in_child=_IDLE_POOLS.clear)  # A child has none of their threads.


def cores() -> int:
    """Those that this process may use, or POLARS_MAX_THREADS. Each thread holds a block or two."""
    return pl.thread_pool_size()


def threads_for_rows(rows: float) -> int:
    """For tasks of so many rows each. Smaller ones would only wait for each other's Python."""
    return cores() if rows > _WORTH_THREADS else 1


def ordered_map(
    work: Callable[[T], R],
    items: Iterable[T],
    threads: int | None = None,
    ahead: int = 1,
    cancel: Callable[[], None] | None = None,
) -> Generator[R, None, None]:
    """map() on a few threads. At most `ahead` items wait for a thread, so memory stays bounded.

    No work outlives the map. If it is left early, `cancel` is called to cut short the work that is under way.
    """
    threads, items = threads or cores(), iter(items)
    first = deque(islice(items, 2 if threads > 1 else 0))
    is_serial = len(first) < 2  # Starting threads would cost more than a small table's only block.
    items = chain((first.popleft() for _ in range(len(first))), items)
    if is_serial and not cancel:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    try:
        pool = _IDLE_POOLS[threads].pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + ahead:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        if cancel:
            cancel()
        wait([future for future in pending if not future.cancel()])
        _IDLE_POOLS[threads].append(pool)


def _first_result(pending: deque[Future[R]]) -> R:
    """It stays pending until it is done, so that it is still waited for after Ctrl-C."""
    result = pending[0].result()
    pending.popleft()
    return result


def in_spans(work: Callable[[slice], Array], rows: int) -> Array:
    """A value for each row, worked out for a few at a time. The steps between then stay in the cache."""
    first = work(slice(0, min(rows, _ROWS_A_SPAN)))
    if rows <= _ROWS_A_SPAN:
        return first
    found = np.empty((rows, *first.shape[1:]), first.dtype)
    found[:_ROWS_A_SPAN] = first

    def fill(task: tuple[int, int]) -> None:
        for start, stop in spans_between(*task, _ROWS_A_SPAN):
            found[start:stop] = work(slice(start, stop))

    list(ordered_map(fill, spans_between(_ROWS_A_SPAN, rows, _SPANS_A_TASK * _ROWS_A_SPAN)))
    return found


def gathered(values: Array, rows: Array) -> Array:
    """values[rows]. Where those lie far apart, each core waits for its own share of the memory."""
    return in_spans(lambda some: values.take(rows[some]), len(rows))


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which is None. Each is made on another thread while the one before it is used."""
    with closing(ordered_map(lambda _: next(items, None), count(), threads=1, ahead=2, cancel=lambda: None)) as made:
        yield from iter(partial(next, made), None)


class Executor:
    """Where the passes over a table run: on this process's threads. `engine/cluster.py` has the other kind.

    Work and items must survive pickle, and be safe to run twice.
    """

    is_local = True

    def slots(self) -> int:
        """How many items are worked on at once."""
        return cores()

    def map(
        self,
        work: Callable[[T], R],
        items: Iterable[T],
        at_once: int | None = None,
        cancel: Callable[[], None] | None = None,
    ) -> Generator[R, None, None]:
        return ordered_map(work, items, at_once, at_once or 1, cancel)

    def map_batches(
        self, work: Callable[[T], R], batches: Iterable[B], load: Callable[[B], Iterable[T]]
    ) -> Iterator[R]:
        """For items that come in batches: `load` gives a batch's items in turn, in the process that works on them."""
        return ordered_map(work, chain.from_iterable(map(load, batches)))

    def batch_size(self, blocks: int) -> int:
        """Large enough to be worth sending, and small enough to keep all busy."""
        return max(1, min(blocks // (4 * self.slots()), _MOST_BLOCKS_A_BATCH))

    def __enter__(self) -> "Executor":
        return self

    def __exit__(self, *failure: object) -> None:
        pass

    def __reduce__(self) -> tuple[Any, ...]:
        return Executor, ()  # What is sent to a worker stays there.


def in_lanes(calls: Iterable[tuple[int, Callable[[], None]]], ahead: int) -> None:
    """Each lane makes its calls in order, beside the others. At most `ahead` wait, and none outlives this."""
    lanes, pending = [ThreadPoolExecutor(1) for _ in range(cores())], deque[Future[None]]()
    try:
        for lane, call in calls:
            pending.append(lanes[lane % len(lanes)].submit(call))
            if len(pending) > ahead:
                pending.popleft().result()
        while pending:
            pending.popleft().result()
    finally:
        for each in lanes:
            each.shutdown(cancel_futures=True)
