"""Reads a run's history from the ledger: when its protocol was registered, and who else saw its items."""

import re
from collections.abc import Iterator
from functools import partial

from jobs.runtime.ledger import METHOD_VERSION, PREFIX, EarlierLook, History, Look, look_key
from jobs.runtime.runs import Generation, commit_key
from jobs.runtime.shared_items import Items
from jobs.runtime.stage_counts import count_stages
from jobs.runtime.upgrades import changed_parameters, stored_spec
from services.records import CorruptRecordError, read_record
from services.store import Store

ENTRIES_AT_ONCE = 64  # an entry can name a hundred thousand items

# The keys that show that a run has started.
_STARTED = re.compile(r"commits/([0-9a-f]{64})|runs/([0-9a-f]{64})/g\d+/start")


def read_history(store: Store, run: str) -> History:
    own = _read_look(store, look_key("run", run))
    if own is None:  # every run writes an entry, so this one was lost
        return History(is_tracked=True, unreadable_entries=1)
    if not own.items:
        return History(is_tracked=False)

    own_items = Items(own)
    protocol = own.conditions.get("protocol")
    registered = None
    earlier_looks = []
    unreadable = 0
    for look in _all_looks(store):
        if look is None:
            unreadable += 1
            continue
        if look.kind == "registration" and look.id == protocol:
            registered = look.time
        shared = own_items.count_shared(look)
        if look.id == run or not shared:
            continue
        differences = _differences(store, look, own)
        if not differences:
            continue
        earlier = EarlierLook(
            kind=look.kind,
            id=look.id,
            job=look.job,
            time=look.time,
            outcome=_outcome(store, look),
            shared=shared,
            differences=differences,
        )
        earlier_looks.append(earlier)

    earlier_looks.sort(key=lambda look: look.time)
    return History(
        is_tracked=True,
        first_submitted=own.time,
        registered=registered,
        earlier_looks=earlier_looks,
        unreadable_entries=unreadable,
    )


def _read_look(store: Store, key: str) -> Look | None:
    try:
        return read_record(store, key, Look)
    except CorruptRecordError:
        return None


def _all_looks(store: Store) -> Iterator[Look | None]:
    """Every entry of the ledger, with None for one that is corrupt or has vanished."""
    # A run writes its entry before it starts, so each started run must have one.
    expected = set()
    for key in store.keys("commits/") + store.keys("runs/"):
        if started := _STARTED.fullmatch(key):
            run = started[1] or started[2]
            expected.add(look_key("run", run))
    keys = sorted(expected.union(store.keys(PREFIX)))

    read = partial(_read_look, store)
    for start in range(0, len(keys), ENTRIES_AT_ONCE):
        batch = keys[start : start + ENTRIES_AT_ONCE]
        yield from store.each(read, batch)


def _differences(store: Store, look: Look, own: Look) -> dict[str, str]:
    """How `look` differs from `own`. Nothing, if it is a step of the same look, such as its freeze."""
    by_conditions = _differing_conditions(look, own)
    if look.kind != "run" or look.job != own.job:
        return by_conditions
    their_spec = stored_spec(store, look.id)
    our_spec = stored_spec(store, own.id)
    if their_spec is None or our_spec is None or their_spec.method_version == our_spec.method_version:
        return by_conditions

    # Another version may name its conditions otherwise, so go by the specs where they can be compared.
    changed = changed_parameters(their_spec, our_spec)
    if changed is None:
        changed = by_conditions
    return {METHOD_VERSION: str(their_spec.method_version), **changed}


def _differing_conditions(look: Look, own: Look) -> dict[str, str]:
    differences = {}
    for name, value in look.conditions.items():
        if own.conditions.get(name) != value:
            differences[name] = value

    their_labels = set(look.items.get("labels", []))
    our_labels = set(own.items.get("labels", []))
    if their_labels and our_labels and their_labels != our_labels:
        differences["labels"] = "others"
    if look.job != own.job:
        return differences

    for name in own.conditions:
        if name not in look.conditions:
            differences[name] = "none"
    # Its id differs, so something did, even if the job does not name it as a condition.
    return differences or {"inputs or options": "others"}


def _outcome(store: Store, look: Look) -> str:
    """How the look ended. A run that failed may still have left predictions, so say how far it got."""
    if look.kind == "registration":
        return "registered"
    if store.exists(commit_key(look.id)):
        return "published"
    generation = Generation.latest(store, look.id)
    if generation is None:
        return "unfinished; shards done: none"
    ending = generation.ending()
    if ending and ending.bundle:
        return "published"

    state = ending.state if ending else "unfinished"
    stages = []
    for count in count_stages(generation, is_published=False):
        if count.done:
            stages.append(f"{count.plan.stage} {count.done}")
    done = ", ".join(stages) or "none"
    return f"{state}; shards done: {done}"
