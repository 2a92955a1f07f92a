"""Computes a message's shards with their three steps side by side, so that a device need never wait.

    threads        fetch 3, fetch 4, …      finish 0, finish 1
    this thread                    work 2

Only a few shards are fetched ahead, and only a few wait to be finished, so memory does not grow with their
number. The middle step always runs on the calling thread, one shard at a time and in order.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from services.system import cores

T = TypeVar("T")
U = TypeVar("U")

MOST_AHEAD = 8  # shards in each of the two queues
QUEUE_BYTES = 128 << 20
THREADS = min(MOST_AHEAD, cores())  # for each queue


def queue_length(shard_bytes: int) -> int:
    """0 for shards so large that only one should be in memory."""
    return min(MOST_AHEAD, QUEUE_BYTES // max(1, shard_bytes))


def pipeline(
    items: Sequence[T],
    fetch: Callable[[T], Any],
    work: Callable[[Any], Any],
    finish: Callable[[Any], U],
    length: int,
) -> Iterator[U]:
    """Yield `finish(work(fetch(item)))` for each item, in order. An error is raised in its item's turn."""
    fetchers = ThreadPoolExecutor(THREADS, "fetch")
    finishers = ThreadPoolExecutor(THREADS, "finish")
    unfetched = deque(items)
    fetching: deque[Future[Any]] = deque()
    finishing: deque[Future[U]] = deque()
    # Threads that silence a library's warnings at the same time can leave them silenced. This undoes that.
    with warnings.catch_warnings():
        try:
            while unfetched or fetching:
                while unfetched and len(fetching) <= length:
                    fetching.append(fetchers.submit(copy_context().run, fetch, unfetched.popleft()))
                try:
                    worked = work(fetching.popleft().result())
                except Exception:
                    yield from _in_turn(finishing)
                    raise
                finishing.append(finishers.submit(copy_context().run, finish, worked))
                while finishing and (len(finishing) > length or finishing[0].done()):
                    yield finishing.popleft().result()
            yield from _in_turn(finishing)
        finally:
            fetchers.shutdown(cancel_futures=True)
            finishers.shutdown(cancel_futures=True)


def _in_turn(futures: deque[Future[U]]) -> Iterator[U]:
    while futures:
        yield futures.popleft().result()
