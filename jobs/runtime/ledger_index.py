"""Finds the ledger's entries that may concern a run, without opening all the others.

The index `ledger` keeps an outline of each entry: the first digits of its items' digests, and a box around
its footprints. An outline can match by chance, and then the entry is opened in vain. It cannot miss.
Every use checks the index against a listing of the ledger, and opens whatever is new or has changed.
"""

from datetime import datetime
from functools import partial

from pydantic import BaseModel

from jobs.runtime.ledger import ENTRY_KEY, PREFIX, Look, look_key, read_look
from jobs.runtime.runs import commit_key, is_run_id, recorded_runs, records_of
from services.digests import digest_bytes
from services.indexes import read_index, save_index
from services.store import Entry, Store

ENTRIES_AT_ONCE = 64  # an entry can name a hundred thousand items
DIGITS = 10  # two looks of 10,000 items each then match by chance once in 10,000 times

Box = tuple[float, float, float, float]  # west, south, east, north


class Outline(BaseModel, frozen=True):
    version: str  # of the entry's object
    job: str
    time: datetime
    lists: list[str]  # names in `_Index.lists`, one for each kind of item
    box: Box | None


class _Index(BaseModel):
    outlines: dict[str, Outline] = {}  # by the entry's key
    lists: dict[str, str] = {}  # shortened digests with spaces between. Looks at one holdout share them.


class Ledger:
    """The ledger as it is at this moment."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = read_index(store, "ledger", _Index) or _Index()
        self._has_changed = False
        self.entries = {entry.key: entry for entry in store.entries(PREFIX) if ENTRY_KEY.fullmatch(entry.key)}
        self._catch_up()

    @property
    def outlines(self) -> dict[str, Outline]:
        """One for each entry that can be read."""
        return self._index.outlines

    def save(self) -> None:
        if self._has_changed:
            save_index(self._store, "ledger", self._index)

    def _catch_up(self) -> None:
        for key, outline in list(self.outlines.items()):
            entry = self.entries.get(key)
            if entry is None or entry.version != outline.version:
                del self.outlines[key]
                self._has_changed = True

        unread = [entry for key, entry in self.entries.items() if key not in self.outlines]
        for start in range(0, len(unread), ENTRIES_AT_ONCE):
            batch = unread[start : start + ENTRIES_AT_ONCE]
            looks = self._store.each(partial(read_look, self._store), batch)
            for entry, look in zip(batch, looks, strict=True):
                if look:
                    self._add(entry, look)

    def _add(self, entry: Entry, look: Look) -> None:
        names = []
        for digests in look.items.values():
            text = " ".join(digest[:DIGITS] for digest in digests)
            name = digest_bytes(text.encode())[:24]
            self._index.lists[name] = text
            names.append(name)
        self.outlines[entry.key] = Outline(
            version=entry.version,
            job=look.job,
            time=look.time,
            lists=names,
            box=_box_around(look),
        )
        self._has_changed = True

    def may_share_items(self, own: Look) -> list[Entry]:
        """The entries that may have an item or some ground in common with `own`."""
        # Kinds are not told apart, since one look's image may be another's source image.
        own_items: set[str] = set()
        for digests in own.items.values():
            own_items.update(digest[:DIGITS] for digest in digests)
        matching_lists = set()
        for name, text in self._index.lists.items():
            if not own_items.isdisjoint(text.split(" ")):
                matching_lists.add(name)

        own_box = _box_around(own)
        found = []
        for key, outline in self.outlines.items():
            if matching_lists.intersection(outline.lists) or _boxes_meet(own_box, outline.box):
                found.append(self.entries[key])
        return found

    def count_unreadable(self) -> int:
        """How many entries are corrupt, or have vanished."""
        store = self._store
        unreadable = len(self.entries) - len(self.outlines)
        committed = set(filter(is_run_id, store.names(commit_key(""))))
        for run in committed | recorded_runs(store):
            key = look_key("run", run)
            if key in self.entries:
                continue
            # A run writes its entry before it starts. It may have done both since the ledger was listed.
            has_started = run in committed or _has_started(store, run)
            if has_started and not store.exists(key):
                unreadable += 1
        return unreadable


def _has_started(store: Store, run: str) -> bool:
    return any(entry.key.endswith("/start") for entry in records_of(store, run))


def _box_around(look: Look) -> Box | None:
    corners = []
    for footprint in look.footprints:
        corners += footprint
    if not corners:
        return None
    longitudes, latitudes = zip(*corners, strict=True)
    return min(longitudes), min(latitudes), max(longitudes), max(latitudes)


def _boxes_meet(one: Box | None, other: Box | None) -> bool:
    if one is None or other is None:
        return False
    west, south, east, north = one
    other_west, other_south, other_east, other_north = other
    meet_in_longitude = west <= other_east and other_west <= east
    meet_in_latitude = south <= other_north and other_south <= north
    return meet_in_longitude and meet_in_latitude
