"""Keeps `gc` from deleting an old object at the moment when a run takes it up again.

No store can delete on the condition that nobody wants the object. So each side writes, and then reads:

gc       posts a notice, reads what the runs need, deletes the rest, and takes the notice down
a run    records what it needs, waits out the notices that are up, and only then looks for the object

Whichever of them wrote second sees the other. A notice lapses by itself, in case `gc` is killed.
"""

import re
import time
import uuid
from contextlib import suppress
from datetime import timedelta

from services.store.base import Store, StoreWriteError

PREFIX = "gc/"
POLL_SECONDS = 0.1

KEY = re.compile(r"gc/[0-9a-f]{32}\.(\d{1,6})")  # the number is how many seconds it lasts


def standing_notices(store: Store) -> set[str]:
    """The keys of the notices that have not lapsed."""
    standing = set()
    for entry in store.entries(PREFIX):
        match = KEY.fullmatch(entry.key)
        if match is None:
            continue
        lasts = timedelta(seconds=int(match[1]))
        age = store.now() - entry.modified
        if abs(age) < lasts:  # one from the future would hold every run until then
            standing.add(entry.key)
    return standing


def wait_for_gc(store: Store) -> None:
    """Call this after recording a need, and before relying on the object."""
    # A notice that is posted from now on is no danger, since its `gc` will read the need.
    awaited = standing_notices(store)
    while awaited:
        time.sleep(POLL_SECONDS)
        awaited &= standing_notices(store)


class Notice:
    """The side of `gc`."""

    def __init__(self, store: Store, seconds: int) -> None:
        self._store = store
        self._seconds = seconds
        self._posted = (time.monotonic(), time.time())
        self.key = f"{PREFIX}{uuid.uuid4().hex}.{seconds}"

    def post(self) -> bool:
        """False if the store takes no write."""
        try:
            return self._store.create(self.key, b"", durable=False)
        except StoreWriteError:
            return False

    def take_down(self) -> None:
        with suppress(StoreWriteError):
            self._store.delete(self.key)

    @property
    def share_used(self) -> float:
        """How much of its time has gone, from 0."""
        by_timer = time.monotonic() - self._posted[0]
        by_clock = time.time() - self._posted[1]  # the timer stands still while a laptop sleeps
        return max(by_timer, by_clock) / self._seconds
