"""A store in an S3 bucket. The endpoint and the credentials come from the standard AWS settings."""

from collections.abc import Callable
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import IO, TypeVar, cast

import boto3
from boto3.exceptions import S3UploadFailedError
from botocore import exceptions
from botocore.config import Config

from services.digests import digest_bytes, digest_file
from services.errors import InputError, UnreachableError
from services.retries import Patience
from services.store.base import THREADS, Entry, Store, StoreWriteError, checked

T = TypeVar("T")

SINGLE_PUT_BYTES = 1 << 30
_FULL = ("XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded", "InsufficientStorage")
_NETWORK_FAULTS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    S3UploadFailedError,
)


def _status(error: exceptions.ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _code(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, exceptions.ClientError):
        # 409 is two conditional writes in flight at once; the repeat learns which of them won.
        return _status(error) in (408, 409, 429, 500, 502, 503, 504) or _code(error) == "RequestTimeout"
    return isinstance(error, _NETWORK_FAULTS)


class S3Store(Store):
    def __init__(self, url: str, patience_seconds: float) -> None:
        self.url = url.rstrip("/")
        self._bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=5,
            read_timeout=min(30, max(5, patience_seconds / 2)),  # leaves time to try a new connection
            max_pool_connections=2 * THREADS,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            self._client = boto3.session.Session().client("s3", config=config)
        except (ValueError, exceptions.BotoCoreError) as error:
            raise InputError(f"The AWS settings are not usable: {error}") from error
        self._advice = f"The store {self.url} cannot be reached. Check AWS_ENDPOINT_URL and the credentials."
        self._patience = Patience(patience_seconds, _is_transient, self._advice)

    def close(self) -> None:
        self._client.close()

    def _name(self, key: str) -> str:
        return self._prefix + checked(key)

    def _call(self, request: Callable[[], T], refusal: int | None = None) -> T | None:
        """Make a request. None means that the server answered with the expected `refusal` status."""

        def attempt() -> T | None:
            try:
                return request()
            except exceptions.ClientError as error:
                if _status(error) == refusal and _code(error) != "NoSuchBucket":
                    return None
                if _code(error) in _FULL or _status(error) == 507:
                    raise StoreWriteError(
                        f"The store {self.url} is full ({_code(error)}). Make room, then submit again."
                    ) from error
                if _status(error) == 501:
                    raise StoreWriteError(
                        f"The store {self.url} lacks a feature that is needed, most likely conditional "
                        f"writes (If-None-Match). Use another store. ({error})"
                    ) from error
                raise

        try:
            return self._patience.call(attempt)
        except (exceptions.ClientError, exceptions.BotoCoreError) as error:
            raise UnreachableError(f"{self._advice} ({error})") from error

    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        name = self._name(key)
        if isinstance(content, Path) and content.stat().st_size > SINGLE_PUT_BYTES:
            # Parts carry no condition. Files this large are named by their hash, so rivals write the same.
            if self.exists(key):
                return False
            self.replace(key, content)
            return True
        tries = 0

        def put() -> object:
            nonlocal tries
            tries += 1
            with content.open("rb") if isinstance(content, Path) else BytesIO(content) as body:
                return self._client.put_object(Bucket=self._bucket, Key=name, Body=body, IfNoneMatch="*")

        if self._call(put, refusal=412) is not None:
            return True
        # An earlier try may have landed although its answer was lost.
        return tries > 1 and self.digest(key) == (
            digest_file(content) if isinstance(content, Path) else digest_bytes(content)
        )

    def replace(self, key: str, content: bytes | Path) -> None:
        name = self._name(key)
        if isinstance(content, Path):
            self._call(lambda: self._client.upload_file(str(content), self._bucket, name))
        else:
            self._call(lambda: self._client.put_object(Bucket=self._bucket, Key=name, Body=content))

    def scan(self, key: str, consume: Callable[[IO[bytes]], T]) -> T | None:
        def get() -> T:
            with closing(self._client.get_object(Bucket=self._bucket, Key=self._name(key))["Body"]) as body:
                return consume(cast(IO[bytes], body))

        return self._call(get, refusal=404)

    def exists(self, key: str) -> bool:
        name = self._name(key)
        return self._call(lambda: self._client.head_object(Bucket=self._bucket, Key=name), 404) is not None

    def entries(self, prefix: str) -> list[Entry]:
        def list_pages() -> list[Entry]:
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._name(prefix.removesuffix("/")) + "/"
            )
            return [
                Entry(item["Key"].removeprefix(self._prefix), item["Size"], item["LastModified"])
                for page in pages
                for item in page.get("Contents", [])
            ]

        return sorted(self._call(list_pages) or [], key=lambda entry: entry.key)

    def delete(self, key: str) -> None:
        self._call(lambda: self._client.delete_object(Bucket=self._bucket, Key=self._name(key)))

    def create_bucket(self) -> None:
        def create() -> None:
            try:
                self._client.create_bucket(Bucket=self._bucket)
            except exceptions.ClientError as error:
                if _code(error) != "BucketAlreadyOwnedByYou":
                    raise

        self._patience.expect_delay()  # the server may be starting at this very moment
        self._call(create)
