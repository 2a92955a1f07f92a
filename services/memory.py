"""What a process has read and decoded lately, so that its next shards need not do that again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

LIMIT_BYTES = 64 << 20
LEAST_BYTES = 4096  # what an item counts as, so that tiny ones cannot pile up


class Memory:
    """It forgets the item that was used longest ago. Only a process that computes shards has one."""

    def __init__(self, limit_bytes: int = LIMIT_BYTES) -> None:
        self._room = limit_bytes
        self._largest = limit_bytes // 2
        self._items: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()  # each with its size
        self._being_made: set[Hashable] = set()
        self._changed = threading.Condition()

    def recall(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make` gives bytes or an array. A thread that wants what another is making waits for it."""
        with self._changed:
            while key in self._being_made:
                self._changed.wait()
            if key in self._items:
                self._items.move_to_end(key)
                item: T = self._items[key][0]
                return item
            self._being_made.add(key)
        try:
            item = make()
            self._keep(key, item)
            return item
        finally:
            with self._changed:
                self._being_made.remove(key)
                self._changed.notify_all()

    def _keep(self, key: Hashable, item: Any) -> None:
        size = max(LEAST_BYTES, memoryview(item).nbytes)
        if size > self._largest:
            return
        with self._changed:
            self._items[key] = (item, size)
            self._room -= size
            while self._room < 0:
                _, (_, freed) = self._items.popitem(last=False)
                self._room += freed
