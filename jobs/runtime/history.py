"""Reads a run's history from the ledger: when its protocol was registered, and who else saw its items."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from jobs.runtime.generations import Generation
from jobs.runtime.ledger import (
    METHOD_VERSION,
    EarlierLook,
    History,
    Look,
    look_key,
    read_look,
    registration_key,
)
from jobs.runtime.ledger_index import ENTRIES_AT_ONCE, Ledger
from jobs.runtime.runs import commit_key
from jobs.runtime.shared_items import Items
from jobs.runtime.stage_counts import count_stages
from jobs.runtime.upgrades import changed_parameters, stored_spec
from services.store import Entry, Store


def read_history(store: Store, run: str) -> History:
    own_entry = store.entry(look_key("run", run))
    own = read_look(store, own_entry) if own_entry else None
    if own is None:  # every run writes an entry, so this one was lost
        return History(is_tracked=True, unreadable_entries=1)
    if not own.items:
        return History(is_tracked=False)

    ledger = Ledger(store)
    ledger.save()
    unreadable = ledger.count_unreadable()
    # The store's own times break a tie, since a bucket tells its time only to the second.
    candidates = sorted(ledger.may_share_items(own), key=lambda entry: entry.modified)

    own_items = Items(own)
    earlier_looks = []
    for look in _read_looks(store, candidates):
        if look is None:
            unreadable += 1
        elif earlier := _as_earlier_look(store, look, own, own_items):
            earlier_looks.append(earlier)
    earlier_looks.sort(key=lambda look: look.time)
    return History(
        is_tracked=True,
        first_submitted=own.time,
        registered=_registered(ledger, own),
        earlier_looks=earlier_looks,
        unreadable_entries=unreadable,
    )


def _read_looks(store: Store, entries: list[Entry]) -> Iterator[Look | None]:
    read = partial(read_look, store)
    for start in range(0, len(entries), ENTRIES_AT_ONCE):
        batch = entries[start : start + ENTRIES_AT_ONCE]
        yield from store.each(read, batch)


def _registered(ledger: Ledger, own: Look) -> datetime | None:
    """When the run's protocol was registered: on that side of the submission on which the run found it."""
    registration = ledger.outlines.get(registration_key(own) or "")
    if registration is None:
        return None
    if own.follows_registration is None:
        return registration.time
    if own.follows_registration:
        return min(registration.time, own.time)
    return max(registration.time, own.time + timedelta(microseconds=1))


def _as_earlier_look(store: Store, look: Look, own: Look, own_items: Items) -> EarlierLook | None:
    """None if it shares no item with the run, or is a step of the same look."""
    if look.id == own.id:
        return None
    shared = own_items.count_shared(look)
    if not shared:
        return None
    differences = _differences(store, look, own)
    if not differences:
        return None
    return EarlierLook(
        kind=look.kind,
        id=look.id,
        job=look.job,
        time=look.time,
        outcome=_outcome(store, look),
        shared=shared,
        differences=differences,
    )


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
