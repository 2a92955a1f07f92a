"""What the ledger knows of a run's held-out items: their registration, and every other look at them."""

from jobs.runtime.ledger import PREFIX, EarlierLook, History, Look, look_key
from jobs.runtime.status import run_status
from services.records import CorruptRecordError, read_record
from services.store import Store


def _outcome(store: Store, look: Look) -> str:
    """A run that failed may still have left predictions, so say how far it got."""
    if look.kind == "registration":
        return "registered"
    status = run_status(store, look.id, None, with_stages=not store.exists(f"commits/{look.id}"))
    if status.state == "published":
        return "published"
    state = status.state if status.state in ("failed", "cancelled") else "unfinished"
    done = ", ".join(f"{stage.stage} {stage.done}" for stage in status.stages or [] if stage.done)
    return f"{state}; shards done: {done or 'none'}"


def read_history(store: Store, run: str) -> History:
    def read(key: str) -> Look | None:
        try:
            return read_record(store, key, Look)
        except CorruptRecordError:
            return None

    own_key = look_key("run", run)
    own = read(own_key)
    if own is None or not own.items:
        return History(is_tracked=own is None, unreadable_entries=int(own is None))
    items = {kind: set(digests) for kind, digests in own.items.items()}
    registered, looks, unreadable = None, [], 0
    for key in store.keys(PREFIX):
        look = own if key == own_key else read(key)
        if look is None:
            unreadable += 1
            continue
        if look.kind == "registration" and look.id == own.conditions.get("protocol"):
            registered = look.time
        shared = {kind: len(items.get(kind, set()).intersection(each)) for kind, each in look.items.items()}
        differences = {
            name: value for name, value in look.conditions.items() if own.conditions.get(name) != value
        }
        if any(shared.values()) and differences:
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
