"""Reads an S3 server's refusals: which are worth repeating, and what to tell the user about the others."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from botocore import exceptions
from urllib3.exceptions import HTTPError

from services.errors import JobsError, UnreachableError
from services.store.base import StoreWriteError

MOST_SKEW = timedelta(minutes=15)  # S3 refuses a request that was signed further from its own time

_FULL = ("XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded", "InsufficientStorage")
# 409 is two conditional writes in flight at once; the repeat learns which of them won.
_TRANSIENT_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_TRANSIENT_CODES = ("RequestTimeout", "BadDigest", "IncompleteBody")  # the body was harmed on its way
_NETWORK_FAULTS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    HTTPError,  # botocore lets some through while a body is being read, such as a broken TLS record
)


def status_of(error: exceptions.ClientError) -> int:
    metadata = error.response.get("ResponseMetadata", {})
    return metadata.get("HTTPStatusCode", 0)


def code_of(error: exceptions.ClientError) -> str:
    details = error.response.get("Error", {})
    return details.get("Code", "")


def server_time(response: Mapping[str, Any]) -> datetime | None:
    """When the server answered, by its own clock, rounded down to a second."""
    headers = response.get("ResponseMetadata", {}).get("HTTPHeaders", {})
    if "date" not in headers:
        return None
    return parsedate_to_datetime(headers["date"]).replace(tzinfo=UTC)


def is_transient(error: BaseException) -> bool:
    if not isinstance(error, exceptions.ClientError):
        return isinstance(error, _NETWORK_FAULTS)
    if code_of(error) in (*_FULL, "BucketAlreadyExists"):
        return False
    return status_of(error) in _TRANSIENT_STATUSES or code_of(error) in _TRANSIENT_CODES


def unreachable_advice(url: str) -> str:
    return f"The store {url} cannot be reached. Check AWS_ENDPOINT_URL and the credentials."


def explain(error: exceptions.ClientError, url: str) -> JobsError:
    """The error to raise for a refusal that repeating cannot mend."""
    status = status_of(error)
    code = code_of(error)
    if code in _FULL or status == 507:
        return StoreWriteError(f"The store {url} is full ({code}). Make room, then submit again.")
    if status == 501:
        return StoreWriteError(
            f"The store {url} lacks a feature that is needed, most likely conditional "
            f"writes (If-None-Match). Use another store. ({error})"
        )
    if skew := _refused_skew(error):
        return UnreachableError(
            f"The store {url} refuses this machine, whose clock is {skew} the store's. "
            "S3 allows 15 minutes. Set the clock right."
        )
    if error.operation_name == "DeleteObject" and code in ("AccessDenied", "InvalidRequest"):
        return StoreWriteError(f"The store {url} refuses to delete. Allow s3:DeleteObject. ({error})")
    if code == "AccessDenied":
        return UnreachableError(
            f"The store {url} cannot be reached with these credentials. They need s3:GetObject, "
            "s3:PutObject to write, and s3:ListBucket, without which an absent object looks forbidden. "
            f"({error})"
        )
    if code == "NoSuchBucket":
        return UnreachableError(
            f"The store {url} cannot be reached: there is no such bucket. "
            "Check JOBS_STORE and AWS_ENDPOINT_URL, or create it: python -m worker bucket"
        )
    return UnreachableError(f"{unreachable_advice(url)} ({error})")


def _refused_skew(error: exceptions.ClientError) -> str:
    """Such as "60 minutes behind". It goes by the header, because the refusal of a HEAD has no code."""
    theirs = server_time(error.response)
    if theirs is None or status_of(error) != 403:
        return ""
    skew = datetime.now(UTC) - theirs
    if abs(skew) < MOST_SKEW and code_of(error) != "RequestTimeTooSkewed":
        return ""
    minutes = abs(skew) / timedelta(minutes=1)
    direction = "ahead of" if skew > timedelta(0) else "behind"
    return f"{minutes:,.0f} minutes {direction}"
