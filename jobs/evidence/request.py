"""What a reader asks of a verification."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jobs.evidence.fresh_page import check_page_path
from jobs.evidence.verdict import Depth
from services.errors import InputError


@dataclass(frozen=True)
class Request:
    depth: Depth = "hashes"
    expect: str | None = None  # the bundle's id
    key: Path | None = None  # the public key that must have signed it
    inputs: Sequence[Path] = ()  # folders with inputs that the bundle does not carry
    page: Path | None = None  # where to write a fresh page
    require_page: bool = False
    trust_model: bool = False  # whether a rerun may run a model that is its author's own code
    unattended: bool = False  # nobody would read a fresh page, so none is left behind


def checked_request(
    *,
    recompute: bool,
    rerun: bool,
    expect: str | None,
    key: Path | None,
    inputs: Sequence[Path],
    page: Path | None,
    require_page: bool,
    trust_model: bool = False,
) -> Request:
    """The request that the options of `verify` make, unless they contradict each other."""
    depth: Depth = "hashes"
    if recompute:
        depth = "recompute"
    if rerun:
        depth = "rerun"

    if expect is not None:
        expect = expect.strip().lower()
        if not re.fullmatch(r"[0-9a-f]{64}", expect):
            raise InputError("--expect takes a bundle's whole id: 64 hexadecimal digits.")
    if depth == "hashes" and (page or require_page):
        flag = "--page" if page else "--require-page"
        raise InputError(f"{flag} needs --recompute: hashing alone makes and compares no page.")
    if page:
        check_page_path(page)
    return Request(depth, expect, key, inputs, page, require_page, trust_model)
