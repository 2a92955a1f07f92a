"""SHA-256, which names every blob, result, run and bundle."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated, Any

from pydantic import StringConstraints

CHUNK_BYTES = 1 << 18

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]

_encode = json.JSONEncoder(sort_keys=True, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_LONG_INTEGER = re.compile(r"(?<![^:,\[-])\d{16}")
_MAY_HOLD_ODD_FLOAT = re.compile(r"\.0(?!\d)|e[+-]\d")


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as stream:
        return digest_stream(stream)


def digest_stream(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := stream.read(CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest()


def digest_json(value: Any) -> str:
    """Hash the RFC 8785 form, which any language can reproduce."""
    return digest_bytes(canonical_json(value))


def canonical_json(value: Any) -> bytes:
    """Python's own encoder is ten times as quick as `rfc8785`, and agrees with it on most values.

    They differ in a whole float, which is mended here. They may also differ in exponents, in integers that a
    float cannot hold, and in the order of keys beyond ASCII. All of those are left to `rfc8785`.
    """
    with suppress(ValueError, TypeError):
        text = _encode(value)
        if text.isascii() and not _LONG_INTEGER.search(text):
            if _MAY_HOLD_ODD_FLOAT.search(text):
                text = _encode(json.loads(text, parse_float=_as_written_by_rfc8785))
            return text.encode()

    import rfc8785

    return rfc8785.dumps(value)


def _as_written_by_rfc8785(text: str) -> float | int:
    if "e" in text:
        raise ValueError("it has an exponent")
    number = float(text)
    return int(number) if number.is_integer() else number
