"""Refuses ratings whose own times show that the order of the lines would keep the wrong answer.

A later line replaces an earlier one. A database's export may have the newest first, and files that were
joined may have any order. Either would let a rater's first answer replace their correction.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from jobs.warning_study.protocol.records import Record
from services.errors import InputError

TIME_KEYS = ("updated_at", "submitted_at", "rated_at", "timestamp", "created_at", "time", "ts")
FIRST_UNIX_TIME = 1e9  # in 2001. A smaller number is a duration, or a place in a video


@dataclass(frozen=True)
class _Dated:
    line: int
    time: float
    task: str
    answer: object


def _time_of(record: Record) -> float | None:
    extra = record.model_extra or {}
    for key in TIME_KEYS:
        value = extra.get(key)
        if isinstance(value, int | float) and value > FIRST_UNIX_TIME:
            return value
        if not isinstance(value, str):
            continue
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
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
                raise InputError(
                    f"{where}, line {by_line.line}: would count as {rater}'s answer about clip {clip}, but "
                    f"by the records' times line {by_time[task].line} does. Sort the lines, oldest first."
                )
