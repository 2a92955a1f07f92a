"""The ledger of looks: which runs saw which held-out items, and under which conditions."""

import re
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from jobs.runtime.clocks import by_the_store
from jobs.runtime.footprints import Footprint
from services.records import CorruptRecordError, create_record, read_record
from services.store import Entry, Store

PREFIX = "ledger/"
ENTRY_KEY = re.compile(r"ledger/(run|registration)-[0-9a-f]{64}")
# Kinds of item that the ledger itself knows. A look with no source images saw its images whole.
IMAGES = "images"
SOURCE_IMAGES = "source images"
PLACES = "places"
PATCHES = "patches"  # of pixels, which a file keeps when it is saved again
METHOD_VERSION = "method version"  # among the differences of a look that another release took


class Look(BaseModel, frozen=True):
    """One entry of the ledger. It is written before a run's first shard, and never changed or removed."""

    kind: Literal["run", "registration"]
    id: str  # the run's id, or the protocol's SHA-256
    job: str
    time: datetime
    items: dict[str, list[str]]  # digests, by kind: images, labels, clips
    conditions: dict[str, str]  # such as the protocol, the models and the threshold
    footprints: list[Footprint] = []
    # `record_look` fills in these two. Release 0.1.0 wrote neither, and took `time` from its host.
    has_store_time: bool = False
    follows_registration: bool | None = None  # whether its protocol was in the ledger already


class EarlierLook(BaseModel, frozen=True):
    """Another look at some of a run's items, as that run's report lists it."""

    kind: Literal["run", "registration"]
    id: str
    job: str
    time: datetime
    outcome: str
    shared: dict[str, int]  # how many items of each kind both saw
    differences: dict[str, str]  # what the other look had, wherever it differs from this run

    @property
    def differs_only_in_version(self) -> bool:
        """It had this run's inputs and options, so nothing was varied to get a better number."""
        return list(self.differences) == [METHOD_VERSION]


class History(BaseModel, frozen=True):
    """What the ledger knew about a run's items when the run was published."""

    is_tracked: bool  # false for a job that looks at no held-out items
    first_submitted: datetime | None = None
    registered: datetime | None = None
    earlier_looks: list[EarlierLook] = []
    unreadable_entries: int = 0


def look_key(kind: str, look_id: str) -> str:
    return f"{PREFIX}{kind}-{look_id}"


def registration_key(look: Look) -> str | None:
    """Where the registration of the look's protocol would be. None if it has no protocol."""
    key = look_key("registration", look.conditions.get("protocol", ""))
    return key if ENTRY_KEY.fullmatch(key) else None


def record_look(store: Store, look: Look) -> None:
    """Add the entry, dated by the store's clock, unless it is there already."""
    # Whether a protocol came before its run is too important to be left even to that clock.
    registration = registration_key(look)
    facts = {
        "time": store.now(),
        "has_store_time": True,
        "follows_registration": store.exists(registration) if registration else None,
    }
    key = look_key(look.kind, look.id)
    create_record(store, key, look.model_copy(update=facts))


def read_look(store: Store, entry: Entry) -> Look | None:
    """The look, dated by the store's clock. None if its entry is corrupt or has vanished."""
    try:
        look = read_record(store, entry.key, Look)
    except CorruptRecordError:
        return None
    if look is None or look.has_store_time:
        return look
    time = by_the_store(look.time, entry.modified)
    return look.model_copy(update={"time": time})
