"""The ledger of looks: which runs saw which held-out items, and under which conditions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from jobs.runtime.footprints import Footprint
from services.records import create_record
from services.store import Store

PREFIX = "ledger/"
# Kinds of item that the ledger itself knows. A look with no source images saw its images whole.
IMAGES = "images"
SOURCE_IMAGES = "source images"
PLACES = "places"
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


def record_look(store: Store, look: Look) -> None:
    key = look_key(look.kind, look.id)
    create_record(store, key, look)
