"""A store in an S3 bucket. The endpoint and the credentials come from the standard AWS settings."""

import base64
import hashlib
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import boto3
from botocore import exceptions
from botocore.config import Config

from services.digests import digest_bytes, digest_file
from services.errors import InputError, JobsError, UnreachableError
from services.retries import Patience
from services.store import s3_errors
from services.store.base import THREADS, Entry, Store, checked
from services.store.pages import list_folders

T = TypeVar("T")

PART_BYTES = 32 << 20  # a larger file goes in parts, so that a fault repeats only one
LEAST_NAMES_LISTED = 32  # a page of a listing costs as much as reading this many small objects
MOST_PARTS = 10_000  # S3's limit
CLOCK_MEMORY_SECONDS = 5  # how long the time on the server's last answer is relied on

# S3 takes a bucket with no location to be in us-east-1, and refuses that name as a location.
_DEFAULT_REGIONS = (None, "us-east-1", "aws-global")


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
            # Many servers lack the newer checksums that boto3 would send. All of them know Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            self._client = boto3.session.Session().client("s3", config=config)
        except (ValueError, exceptions.BotoCoreError) as error:
            raise InputError(f"The AWS settings are not usable: {error}") from error
        self._advice = s3_errors.unreachable_advice(self.url)
        self._patience = Patience(patience_seconds, s3_errors.is_transient, self._advice)
        self._is_bucket_known = False
        self._last_answer: tuple[datetime, float] | None = None  # the server's time, and our monotonic one
        self._client.meta.events.register("after-call.s3", self._note_answer)

    def close(self) -> None:
        self._client.close()

    def _name(self, key: str) -> str:
        return self._prefix + checked(key)

    def _folder(self, prefix: str) -> str:
        return self._name(prefix.removesuffix("/")) + "/"

    def _call(self, request: Callable[[], T], refusal: int | None = None) -> T | None:
        """Make a request. None means that the server answered with the expected `refusal` status."""

        def attempt() -> T | None:
            try:
                return request()
            except exceptions.ClientError as error:
                is_expected = s3_errors.status_of(error) == refusal
                if is_expected and s3_errors.code_of(error) != "NoSuchBucket":
                    return None
                raise

        try:
            return self._patience.call(attempt)
        except exceptions.ClientError as error:
            raise s3_errors.explain(error, self.url) from error
        except exceptions.BotoCoreError as error:
            raise UnreachableError(f"{self._advice} ({error})") from error

    def _ask(self, operation: Callable[..., Any], **arguments: Any) -> Any:
        """Make a request about the bucket that has no expected refusal."""
        return self._call(partial(operation, Bucket=self._bucket, **arguments))

    def _note_answer(self, parsed: Mapping[str, Any], **_: object) -> None:
        if "Error" not in parsed:
            self._is_bucket_known = True
        if server_time := s3_errors.server_time(parsed):
            self._last_answer = (server_time, time.monotonic())

    def _greet(self) -> None:
        """The cheapest request that needs the bucket, and no right to write."""
        self._ask(self._client.list_objects_v2, Prefix=self._folder("gc/"), MaxKeys=1)

    def now(self) -> datetime:
        """The time in the `Date` header of the server's answers."""
        if self._last_answer is None or time.monotonic() - self._last_answer[1] > CLOCK_MEMORY_SECONDS:
            self._greet()
        own_time = datetime.now(UTC)
        if self._last_answer is None:  # the server sends no such header
            return own_time
        server_time, heard = self._last_answer
        earliest = server_time + timedelta(seconds=time.monotonic() - heard)
        latest = earliest + timedelta(seconds=1)
        # The header has whole seconds. Within that second, this machine's clock is the best guess.
        return min(max(own_time, earliest), latest)

    def create(self, key: str, content: bytes | Path, *, durable: bool = True) -> bool:
        name = self._name(key)
        tries = 0

        def put() -> object:
            nonlocal tries
            tries += 1
            return self._put(name, content, IfNoneMatch="*")

        if _needs_parts(content) and self.exists(key):  # parts meet the condition only after the last
            return False
        if self._call(put, refusal=412) is not None:
            return True
        if tries == 1:
            return False
        # An earlier try may have landed although its answer was lost.
        digest = digest_file(content) if isinstance(content, Path) else digest_bytes(content)
        return self.digest(key) == digest

    def replace(self, key: str, content: bytes | Path) -> None:
        name = self._name(key)
        self._call(lambda: self._put(name, content))

    def _put(self, name: str, content: bytes | Path, **condition: Any) -> object:
        if isinstance(content, Path) and _needs_parts(content):
            return self._put_in_parts(name, content, condition)
        data = content.read_bytes() if isinstance(content, Path) else content
        return self._client.put_object(Bucket=self._bucket, Key=name, **_body(data), **condition)

    def _put_in_parts(self, name: str, path: Path, condition: dict[str, Any]) -> object:
        """boto3's own `upload_file` takes no condition, and gives no part a Content-MD5."""
        client = self._client
        started = self._ask(client.create_multipart_upload, Key=name)
        upload = {"Key": name, "UploadId": started["UploadId"]}
        part_bytes = max(PART_BYTES, path.stat().st_size // MOST_PARTS + 1)
        parts: list[Any] = []
        try:
            with path.open("rb") as file:
                while data := file.read(part_bytes):
                    number = len(parts) + 1
                    sent = self._ask(client.upload_part, PartNumber=number, **upload, **_body(data))
                    parts.append({"PartNumber": number, "ETag": sent["ETag"]})
            # After a 409 here, S3 wants the whole upload again, so the caller does the repeating.
            return client.complete_multipart_upload(
                Bucket=self._bucket, MultipartUpload={"Parts": parts}, **upload, **condition
            )
        except BaseException:
            # Parts that are left behind are billed, and no listing shows them.
            with suppress(exceptions.ClientError, exceptions.BotoCoreError):
                client.abort_multipart_upload(Bucket=self._bucket, **upload)
            raise

    def scan(self, key: str, consume: Callable[[IO[bytes]], T]) -> T | None:
        name = self._name(key)

        def get() -> T:
            response = self._client.get_object(Bucket=self._bucket, Key=name)
            with closing(response["Body"]) as body:
                return consume(cast(IO[bytes], body))

        return self._call(get, refusal=404)

    def entry(self, key: str) -> Entry | None:
        request = partial(self._client.head_object, Bucket=self._bucket, Key=self._name(key))
        head = self._call(request, refusal=404)
        if head:
            return Entry(key, head["ContentLength"], head["LastModified"], _version(head))
        if not self._is_bucket_known:  # a HEAD's 404 does not say whether the key or the bucket is absent
            self._greet()
        return None

    def _pages(self, **arguments: str) -> Iterator[Any]:
        """A listing, a thousand keys at a time. A fault repeats one page, and not all before it."""
        while True:
            page = self._ask(self._client.list_objects_v2, **arguments)
            yield page
            if not page.get("IsTruncated"):
                return
            arguments["ContinuationToken"] = page["NextContinuationToken"]

    def entries(self, prefix: str) -> list[Entry]:
        found = []
        for page in self._pages(Prefix=self._folder(prefix)):
            found += self._entries_on(page)
        return sorted(found, key=lambda entry: entry.key)

    def _entries_on(self, page: Mapping[str, Any]) -> list[Entry]:
        found = []
        for item in page.get("Contents", []):
            key = item["Key"].removeprefix(self._prefix)
            if not _is_folder_marker(item):
                found.append(Entry(key, item["Size"], item["LastModified"], _version(item)))
        return found

    def entries_by_folder(self, prefix: str, names: list[str]) -> dict[str, list[Entry]]:
        return list_folders(partial(self._page_after, prefix), prefix, names)

    def _page_after(self, prefix: str, key: str) -> tuple[list[Entry], str | None]:
        for page in self._pages(Prefix=self._folder(prefix), StartAfter=self._prefix + key):
            if entries := self._entries_on(page):  # a page of markers alone says nothing
                last_key = entries[-1].key if page.get("IsTruncated") else None
                return entries, last_key
        return [], None

    def names(self, prefix: str, starting: str = "") -> list[str]:
        folder = self._folder(prefix)
        paths = []
        for page in self._pages(Prefix=folder + starting, Delimiter="/"):
            paths += [item["Key"] for item in page.get("Contents", [])]
            paths += [item["Prefix"] for item in page.get("CommonPrefixes", [])]
        names = {path.removeprefix(folder).removesuffix("/") for path in paths}
        return sorted(names - {""})

    def present(self, prefix: str, names: list[str]) -> set[str]:
        """Each page starts at the next name in doubt, so there are never more requests than names."""
        folder = self._folder(prefix)
        in_doubt = sorted(names)
        found = set()
        while in_doubt:
            just_before = folder + in_doubt[0][:-1]
            listed = self._list_through(folder, just_before, in_doubt[0])
            found.update(listed)
            if not listed or listed[-1] < in_doubt[0]:
                break
            decided = bisect_right(in_doubt, listed[-1])
            in_doubt = in_doubt[decided:]
        return found.intersection(names)

    def surely_absent(self, prefix: str, names: list[str]) -> set[str]:
        if len(names) < LEAST_NAMES_LISTED:
            return set()
        folder = self._folder(prefix)
        absent = set(names)
        for page in self._pages(Prefix=folder):
            listed = [item["Key"].removeprefix(folder) for item in page.get("Contents", [])]
            absent.difference_update(listed)
            if listed and page.get("IsTruncated"):
                # Hashes are spread evenly, so the next page would settle about as many names as this one.
                settled = sum(listed[0] <= name <= listed[-1] for name in names)
                if settled < LEAST_NAMES_LISTED:
                    return {name for name in absent if name < listed[-1]}
        return absent

    def _list_through(self, folder: str, start_after: str, name: str) -> list[str]:
        """The names in a folder from `start_after` on, until a page reaches `name` or the folder ends."""
        listed = []
        for page in self._pages(Prefix=folder, StartAfter=start_after):
            listed += [item["Key"].removeprefix(folder) for item in page.get("Contents", [])]
            if listed and listed[-1] >= name:
                break
        return listed

    def delete(self, key: str) -> None:
        self._ask(self._client.delete_object, Key=self._name(key))

    def create_bucket(self) -> None:
        """Create the bucket in the configured region, unless it is there."""
        options: dict[str, Any] = {}
        region = self._client.meta.region_name
        if region not in _DEFAULT_REGIONS:
            options["CreateBucketConfiguration"] = {"LocationConstraint": region}

        def create() -> None:
            try:
                self._client.create_bucket(Bucket=self._bucket, **options)
            except exceptions.ClientError as error:
                if s3_errors.code_of(error) != "BucketAlreadyOwnedByYou":
                    raise

        self._patience.expect_delay()  # the server may be starting at this very moment
        try:
            self._call(create)
        except JobsError as refusal:
            # Credentials that may use a bucket often may not create one.
            try:
                self._greet()
            except JobsError:
                raise refusal from None


def _needs_parts(content: bytes | Path) -> bool:
    return isinstance(content, Path) and content.stat().st_size > PART_BYTES


def _body(data: bytes) -> dict[str, Any]:
    """A bucket with Object Lock refuses a write that has no checksum."""
    checksum = hashlib.md5(data, usedforsecurity=False).digest()
    return {"Body": data, "ContentMD5": base64.b64encode(checksum).decode()}


def _version(item: Mapping[str, Any]) -> str:
    tag: str = item["ETag"]
    return tag.strip('"')


def _is_folder_marker(item: Mapping[str, Any]) -> bool:
    """Consoles and sync tools write an empty object to stand for a folder."""
    return bool(item["Key"].endswith("/") and item["Size"] == 0)
