"""Small NumPy and threading helpers that keep memory bounded."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")
R = TypeVar("R")

MAX_ROWS = 2**31 - 1  # products of two row counts must fit in 64 bits


def spans(length: int, step: int = 1 << 16) -> Iterator[tuple[int, int]]:
    return ((start, min(start + step, length)) for start in range(0, length, step))


def code_type(count: int) -> np.dtype[Any]:
    """The narrowest type that holds 0..count."""
    return np.min_scalar_type(count)


def narrow(values: Array) -> Array:
    return values.astype(code_type(int(values.max(initial=0))), copy=False)


def tabulate(codes: Array, count: int) -> Array:
    """bincount without its 8-byte copy of every row."""
    totals = np.zeros(count, np.int64)
    for start, stop in spans(len(codes), max(count, 1 << 18)):
        totals += np.bincount(codes[start:stop], minlength=count)
    return totals


def starts_of(sizes: Array) -> Array:
    return np.asarray(np.cumsum(sizes) - sizes)


def positions_within(sizes: Array) -> Array:
    """0, 1, ... counted afresh in each of the consecutive runs."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(starts_of(sizes), sizes))


def members(codes: Array, count: int) -> list[Array]:
    """The rows of each code, in input order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(tabulate(codes, count))[:-1])


def dot(left: Array, right: Array) -> float:
    # Not BLAS, whose last digit depends on its thread count.
    return float(np.einsum("i,i", left, right))


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """map() on a few threads, in order, never far ahead of the consumer."""
    workers = min(pl.thread_pool_size(), 4)
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
