"""Refuses ratings whose own times show that the order of the lines would keep the wrong answer.

A later line replaces an earlier one. A database's export may have the newest first, and files that were
joined may have any order. Either would let a rater's first answer replace their correction.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from jobs.warning_study.protocol.records import Record
from services.errors import InputError

# In lower case and without separators, so that `createdAt` and `created_at` are one key.
TIME_KEYS = ("updatedat", "submittedat", "ratedat", "timestamp", "createdat", "time", "ts")
INNER_KEYS = ("$date", "_seconds")  # MongoDB and Firestore export a time as an object
FORM_TIMES = ("%Y/%m/%d %H:%M:%S", "%Y/%m/%d %I:%M:%S %p")  # of Google Forms, before the zone
FIRST_UNIX_TIME = 1e9  # in 2001. A smaller number is a duration, or a place in a video


class OutOfOrderError(InputError):
    """The last line is not the answer that the times would keep."""


@dataclass(frozen=True)
class _Dated:
    line: int
    time: float
    task: str
    answer: object


def _time_of(record: Record) -> float | None:
    by_key = {}
    for key, value in (record.model_extra or {}).items():
        by_key[re.sub(r"[\s_-]", "", key.casefold())] = value
    for key in TIME_KEYS:
        time = _as_time(by_key.get(key))
        if time is not None:
            return time
    return None


def _as_time(value: object) -> float | None:
    for key in INNER_KEYS:
        if isinstance(value, dict) and key in value:
            value = value[key]
    if isinstance(value, int | float) and value > FIRST_UNIX_TIME:
        return value
    if not isinstance(value, str):
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    local_time = value.partition(" GMT")[0]
    for form in FORM_TIMES:
        with suppress(ValueError):
            return datetime.strptime(local_time, form).replace(tzinfo=UTC).timestamp()
    return None


def _kept(records: list[_Dated]) -> dict[str, _Dated]:
    """By task, the last record. A prefix answer cannot change once its rater has seen what follows."""
    kept: dict[str, _Dated] = {}
    for record in records:
        is_fixed = record.task == "prefix" and "prefix" in kept and len(kept) > 1
        if not is_fixed:
            kept[record.task] = record
    return kept


class Order:
    """Each rater's records of each clip, with the times that a rating tool gave them."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, str], list[_Dated]] = defaultdict(list)
        self._undated: set[tuple[str, str]] = set()

    def add(self, record: Record, line: int, answer: object, task: str = "") -> None:
        key = record.clip_id, record.rater
        time = _time_of(record)
        if time is None:
            self._undated.add(key)
            return
        self._records[key].append(_Dated(line, time, task, answer))

    def check(self, where: str) -> None:
        for key, records in self._records.items():
            # A line that was copied to the end, to correct it by hand, still has its old time.
            has_copy = len({(record.task, record.time) for record in records}) < len(records)
            if has_copy or key in self._undated:
                continue
            by_time = _kept(sorted(records, key=lambda record: record.time))
            for task, by_line in _kept(records).items():
                if by_line.answer == by_time[task].answer:
                    continue
                clip, rater = key
                raise OutOfOrderError(
                    f"{where}, line {by_line.line}: would count as {rater}'s answer about clip {clip}, but "
                    f"by the records' times line {by_time[task].line} does. Sort the lines, oldest first."
                )
