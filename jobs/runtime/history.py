"""What the ledger knows of a run's held-out items: their registration, and every other look at them."""

import re
from collections.abc import Iterator
from itertools import islice

from jobs.runtime.ledger import PREFIX, EarlierLook, History, Look, look_key
from jobs.runtime.status import run_status
from services.records import CorruptRecordError, read_record
from services.store import Store

ENTRIES_AT_ONCE = 64  # an entry can name a hundred thousand items

_STARTED = re.compile(r"commits/([0-9a-f]{64})|runs/([0-9a-f]{64})/g\d+/start")


def _read(store: Store, key: str) -> Look | None:
    try:
        return read_record(store, key, Look)
    except CorruptRecordError:
        return None


def _entries(store: Store) -> Iterator[Look | None]:
    """None for an entry that is corrupt, or gone: a run has one before it starts."""
    started = map(_STARTED.fullmatch, [*store.keys("commits/"), *store.keys("runs/")])
    owed = {look_key("run", match[1] or match[2]) for match in started if match}
    keys = iter(sorted({*owed, *store.keys(PREFIX)}))
    while batch := list(islice(keys, ENTRIES_AT_ONCE)):
        yield from store.each(lambda key: _read(store, key), batch)


def _differences(look: Look, own: Look) -> dict[str, str]:
    """How `look` differs from `own`. Nothing, if it is a step of the same look, such as its freeze."""
    found = {name: value for name, value in look.conditions.items() if own.conditions.get(name) != value}
    theirs, ours = look.items.get("labels"), own.items.get("labels")
    if theirs and ours and set(theirs) != set(ours):
        found["labels"] = "others"
    if look.job == own.job:
        found |= {name: "none" for name in own.conditions if name not in look.conditions}
        # Its id differs, so something did, even if the job does not name it as a condition.
        return found or {"inputs or options": "others"}
    return found


def _outcome(store: Store, look: Look) -> str:
    """A run that failed may still have left predictions, so say how far it got."""
    if look.kind == "registration":
        return "registered"
    if store.exists(f"commits/{look.id}"):
        return "published"
    status = run_status(store, look.id, None, with_stages=True)
    if status.bundle:
        return "published"
    state = status.state if status.state in ("failed", "cancelled") else "unfinished"
    done = ", ".join(f"{stage.stage} {stage.done}" for stage in status.stages or [] if stage.done)
    return f"{state}; shards done: {done or 'none'}"


def read_history(store: Store, run: str) -> History:
    own = _read(store, look_key("run", run))
    if own is None or not own.items:
        return History(is_tracked=own is None, unreadable_entries=int(own is None))
    items = {kind: set(digests) for kind, digests in own.items.items()}
    registered, looks, unreadable = None, [], 0
    for look in _entries(store):
        if look is None:
            unreadable += 1
            continue
        if look.kind == "registration" and look.id == own.conditions.get("protocol"):
            registered = look.time
        shared = {kind: len(items.get(kind, set()).intersection(each)) for kind, each in look.items.items()}
        if look.id != run and any(shared.values()) and (differences := _differences(look, own)):
            looks.append(
                EarlierLook(
                    **look.model_dump(include={"kind", "id", "job", "time"}),
                    outcome=_outcome(store, look),
                    shared={kind: count for kind, count in shared.items() if count},
                    differences=differences,
                )
            )
    return History(
        is_tracked=True,
        first_submitted=own.time,
        registered=registered,
        earlier_looks=sorted(looks, key=lambda look: look.time),
        unreadable_entries=unreadable,
    )
