"""The ledger of looks: which runs saw which held-out items, and under which conditions."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from services.records import create_record
from services.store import Store

PREFIX = "ledger/"


class Look(BaseModel, frozen=True):
    """Written before a run's first shard, and never changed or collected."""

    kind: Literal["run", "registration"]
    id: str  # the run's id, or the protocol's SHA-256
    job: str
    time: datetime
    items: dict[str, list[str]]
    conditions: dict[str, str]


class EarlierLook(BaseModel, frozen=True):
    kind: Literal["run", "registration"]
    id: str
    job: str
    time: datetime
    outcome: str
    shared: dict[str, int]
    differences: dict[str, str]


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
    create_record(store, look_key(look.kind, look.id), look)
