"""Relative paths that mean the same on every file system and in every store."""

import re

from services.digests import digest_bytes

MAX_PATH_BYTES = 800  # S3 allows 1,024 for a whole key, prefix included
MAX_NAME_BYTES = 200

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]|^[A-Za-z]:")


def is_relative_path(path: str) -> bool:
    """Whether `path`, with `/` between its parts, stays inside whatever folder it is joined to."""
    if _FORBIDDEN.search(path) or len(path.encode()) > MAX_PATH_BYTES:
        return False
    return all(map(_is_name, path.split("/")))


def _is_name(part: str) -> bool:
    if part in ("", ".", ".."):
        return False
    return len(part.encode()) <= MAX_NAME_BYTES


def file_name(text: str) -> str:
    """A file name for a user's text: the text itself if it is plain, or else its letters and a hash."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    hyphenated = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")
    readable = hyphenated[:60] or "x"
    digest = digest_bytes(text.encode(errors="surrogatepass"))
    return f"{readable}-{digest[:16]}"
