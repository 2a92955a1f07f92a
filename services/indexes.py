"""Indexes: records under `index/` that save reading many others.

An index is only a cache. Its reader checks each row against a listing of the records that it came from, so
one that is stale, missing or corrupt costs time, and never changes an answer.
"""

from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from services.errors import InputError, UnreachableError
from services.names import is_relative_path
from services.records import CorruptRecordError, read_record, replace_record
from services.store import Store, StoreWriteError

M = TypeVar("M", bound=BaseModel)

PREFIX = "index/1/"  # a release that changes what a row means takes the next number


def read_index(store: Store, name: str, model: type[M]) -> M | None:
    """None if it must be built again."""
    try:
        return read_record(store, PREFIX + name, model)
    except (CorruptRecordError, InputError, ValidationError):
        return None


def save_index(store: Store, name: str, index: BaseModel) -> None:
    """The last writer wins, and the next reader adds any row that was lost so."""
    with suppress(StoreWriteError, UnreachableError):  # a full or read-only store does without
        replace_record(store, PREFIX + name, index)


def delete_indexes(store: Store) -> None:
    for key in store.keys(PREFIX):
        if is_relative_path(key):  # a stray file may have a name that no key can
            store.delete(key)
