"""Reads a log that the rating server wrote, and checks its chain of hashes and its order.

    log = read_log(content, where, family="area")
    for answer in log.answers: ...

The chain shows any line that was changed, added, moved or removed, except at the very end. `log.is_closed`
says that the end is there too. Someone who computes every hash anew leaves no trace, unless `log.head` was
noted elsewhere.
"""

import re
from typing import Any

from jobs.formats.documents import load_json, validate
from jobs.rating.log.entries import FORMAT, STAMP, Entry, Stamp, hash_of
from jobs.rating.log.history import Log
from services.errors import InputError, MismatchError

MAX_LOG_BYTES = 128 << 20
LINE_ENDS = (b"\n", b"\r")
_CLAIM = re.compile(rb'"%b"\s*:\s*\{' % STAMP.encode())
_RESTORE = "Use the file as `holdout-jobs rate serve` wrote it."


def is_log(content: bytes) -> bool:
    """Whether any line claims to come from the rating server. Within a text, the quotes would be escaped."""
    return _CLAIM.search(content) is not None


def read_log(content: bytes, where: str, *, family: str) -> Log:
    log = Log()
    lines = content.splitlines(keepends=True)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        place = f"{where}, line {number}"
        value = _load(line, place, is_unfinished=not line.endswith(LINE_ENDS))
        entry = _entry(value, place, log)
        objection = log.objection(entry)
        if objection:
            raise MismatchError(f"{place}: {objection}, which the rating server never allows. {_RESTORE}")
        log.add(entry)

    if not log.entries:
        raise InputError(f"{where}: is empty. Give the log that `holdout-jobs rate serve` wrote.")
    if log.family != family:
        raise InputError(f"{where}: is the log of a {log.family!r} study, and this is a {family!r} study.")
    return log


def _load(line: bytes, place: str, *, is_unfinished: bool) -> Any:
    try:
        return load_json(line, place)
    except InputError:
        if is_unfinished:
            raise MismatchError(
                f"{place}: the log ends within this line. Copy it again or, if the server was stopped while "
                "writing, start `holdout-jobs rate serve` once, which sets that line aside."
            ) from None
        raise MismatchError(f"{place}: is not a line of JSON, so the log is damaged. {_RESTORE}") from None


def _entry(value: Any, place: str, log: Log) -> Entry:
    if not isinstance(value, dict) or not isinstance(value.get(STAMP), dict):
        raise MismatchError(f"{place}: has no {STAMP}, so the rating server did not write it. {_RESTORE}")
    written_in = value[STAMP].get("format")
    if isinstance(written_in, int) and written_in > FORMAT:
        raise InputError(f"{place}: a later release of holdout-jobs wrote this log. Upgrade to read it.")
    if not _matches_its_hash(value):
        raise MismatchError(f"{place}: does not match its hash, so it was edited. {_RESTORE}")

    stamp = validate(value[STAMP], Stamp, place)
    expected = len(log.entries) + 1
    if stamp.line != expected:
        raise MismatchError(
            f"{place}: was written as line {stamp.line:,}, and line {expected:,} should stand here. Lines "
            f"were removed, repeated or moved. {_RESTORE}"
        )
    if stamp.previous != log.head:
        raise MismatchError(
            f"{place}: does not follow from the line before, which was edited or is of another log. "
            f"{_RESTORE}"
        )
    fields = {name: each for name, each in value.items() if name != STAMP}
    return Entry(stamp, fields)


def _matches_its_hash(value: dict[str, Any]) -> bool:
    try:
        return bool(value[STAMP].get("hash") == hash_of(value))
    except ValueError:  # such as NaN, which has no canonical form
        return False
