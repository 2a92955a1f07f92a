"""`SHA256SUMS`: the list of a bundle's files. Its own hash is the bundle's id."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from services.errors import MismatchError
from services.names import is_relative_path

SUMS = "SHA256SUMS"
SIGNATURE = "signature.dsse.json"
MAX_SUMS_BYTES = 256 << 20  # over a million files

_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


@dataclass(frozen=True)
class Check:
    """What hashing a bundle found. It is intact if there are no faults."""

    bundle: str | None
    sums: Mapping[str, str]
    faults: list[str]


def format_sums(sums: Mapping[str, str]) -> bytes:
    lines = []
    for name, digest in sorted(sums.items()):
        lines.append(f"{digest}  {name}\n")
    return "".join(lines).encode()


def parse_sums(data: bytes) -> dict[str, str]:
    if len(data) > MAX_SUMS_BYTES:
        raise MismatchError(f"{SUMS}: larger than the limit of {MAX_SUMS_BYTES >> 20} MiB.")
    if b"\r\n" in data:
        raise MismatchError(
            f"{SUMS}: has Windows line endings, which no bundle has. Git and some transfers rewrite text "
            "files so. Get the bundle again as an archive."
        )
    sums: dict[str, str] = {}
    text = data.decode(errors="surrogateescape")
    lines = text.removesuffix("\n").split("\n")
    for number, line in enumerate(lines, start=1):
        place = f"{SUMS}, line {number}"
        match = _LINE.fullmatch(line)
        if not match:
            raise MismatchError(f"{place}: not a SHA-256 and a file name.")
        digest, name = match.groups()
        if not is_relative_path(name):
            raise MismatchError(f"{place}: {name!r} is not a path inside the bundle.")
        if name in sums or name in (SUMS, SIGNATURE):
            raise MismatchError(f"{place}: {name!r} is listed twice, or may not be listed.")
        sums[name] = digest
    return sums


def compare(sums: Mapping[str, str], found: Mapping[str, str | None]) -> list[str]:
    """Name each file that is missing, changed or extra. `found` has None for what was not hashed."""
    faults = []
    for name in sorted({*sums, *found} - {SUMS, SIGNATURE}):
        if name not in found:
            faults.append(f"{name}: missing.")
        elif name not in sums:
            faults.append(f"{name}: extra; {SUMS} does not list it.")
        elif found[name] is None:
            faults.append(f"{name}: not a regular file.")
        elif found[name] != sums[name]:
            faults.append(f"{name}: changed; its SHA-256 is {found[name]}, not {sums[name]}.")
    return faults
