"""JSON documents in the store. Each is two lines: a header with a version and a checksum, then a body."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from services.digests import digest_bytes
from services.errors import InputError, MismatchError
from services.store import Store

M = TypeVar("M", bound=BaseModel)

FORMAT = 1


class CorruptRecordError(MismatchError):
    """A record does not match its checksum."""


class _Header(BaseModel):
    format: int
    sha256: str


def _checksum(version: int, key: str, body: bytes) -> str:
    """The same in every format, so that a damaged version is never taken for a later release's."""
    # With the key in it, a sound record that was copied to the wrong place is caught too.
    return digest_bytes(f"{version}\0{key}\0".encode() + body)


def encode_record(key: str, record: BaseModel) -> bytes:
    body = record.model_dump_json().encode() + b"\n"
    header = _Header(format=FORMAT, sha256=_checksum(FORMAT, key, body))
    return header.model_dump_json().encode() + b"\n" + body


def create_record(store: Store, key: str, record: BaseModel, *, durable: bool = True) -> bool:
    return store.create(key, encode_record(key, record), durable=durable)


def replace_record(store: Store, key: str, record: BaseModel) -> None:
    store.replace(key, encode_record(key, record))


def read_record(store: Store, key: str, model: type[M]) -> M | None:
    data = store.read(key)
    if data is None:
        return None
    corrupt = CorruptRecordError(f"{store.url}/{key} is corrupt: it does not match its checksum.")
    first_line, _, body = data.partition(b"\n")
    try:
        header = _Header.model_validate_json(first_line)
    except ValidationError:
        raise corrupt from None
    if header.sha256 != _checksum(header.format, key, body):
        raise corrupt
    if header.format > FORMAT:
        raise InputError(f"{store.url}/{key} was written by a later release. Upgrade holdout-jobs.")
    return model.model_validate_json(body)


def read_or_set_aside(store: Store, key: str, model: type[M]) -> M | None:
    """Read a record that can be made again. A corrupt one is set aside, and then counts as absent."""
    try:
        return read_record(store, key, model)
    except CorruptRecordError:
        store.set_aside(key)
        return None
