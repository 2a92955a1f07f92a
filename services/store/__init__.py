"""The store: a flat space of keys, in a directory or a bucket. It holds the truth about every run."""

from pathlib import Path

from services.errors import InputError
from services.settings import Settings
from services.store.base import Entry, Store, StoreWriteError
from services.store.directory import DirectoryStore

__all__ = ["DirectoryStore", "Entry", "Store", "StoreWriteError", "open_store"]


def open_store(settings: Settings) -> Store:
    if settings.store.startswith("s3://"):
        from services.store.s3 import S3Store  # boto3 takes a fifth of a second to import

        return S3Store(settings.store, settings.patience_seconds)
    if "://" in settings.store:
        raise InputError("JOBS_STORE must be a directory or s3://bucket/prefix.")
    return DirectoryStore(Path(settings.store))
