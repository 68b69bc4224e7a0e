"""The only concurrency in sampkit: a map whose results come in the order of its items."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4  # each holds a block or two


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
    threads = threads or min(pl.thread_pool_size(), _MOST_THREADS)
    if threads == 1 and not cancel:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if cancel:
            cancel()
        pool.shutdown(cancel_futures=True)
