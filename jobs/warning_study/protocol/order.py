"""Refuses ratings whose own times show that the order of the lines would keep the wrong answer.

A later line replaces an earlier one. A database's export may have the newest first, and files that were
joined may have any order. Either would let a rater's first answer replace their correction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from jobs.warning_study.protocol.records import Record
from jobs.warning_study.protocol.times import DATE_ORDERS, UNIVERSAL, Time, time_of
from services.errors import InputError

WIDEST_OFFSET = 14 * 3600  # of any time zone, in seconds
_ISO = "Write the times as 2025-03-01T10:00:00Z, and sort the lines, oldest first."


class OutOfOrderError(InputError):
    """The last line is not the answer that the times would keep."""


@dataclass(frozen=True)
class _Saved:
    line: int
    record: Record
    task: str
    answer: object
    is_dated: bool = True

    @cached_property
    def time(self) -> Time | None:
        return time_of(self.record.model_extra or {}) if self.is_dated else None


def _kept(records: Sequence[_Saved]) -> dict[str, _Saved]:
    """By task, the last record. A prefix answer cannot change once its rater has seen what follows."""
    kept: dict[str, _Saved] = {}
    for record in records:
        is_fixed = record.task == "prefix" and "prefix" in kept and len(kept) > 1
        if not is_fixed:
            kept[record.task] = record
    return kept


class Order:
    """Each rater's records of each clip, with the times that a rating tool gave them."""

    def __init__(self) -> None:
        self._all: list[_Saved] = []
        self._by_rater: dict[tuple[str, str], list[_Saved]] = defaultdict(list)
        self._rulings: dict[tuple[str, str], list[_Saved]] = defaultdict(list)

    def add(self, record: Record, line: int, answer: object, task: str = "") -> None:
        saved = _Saved(line, record, task, answer)
        self._all.append(saved)
        self._by_rater[record.clip_id, record.rater].append(saved)

    def add_ruling(self, record: Record, line: int, answer: object, task: str = "") -> None:
        """One adjudicator's ruling replaces another's too."""
        self._rulings[record.clip_id, task].append(_Saved(line, record, task, answer))

    def check(self, where: str, *, asks: bool = False) -> None:
        """With `asks`, it also refuses a changed answer whose times cannot be put in order."""
        for records in [*self._by_rater.values(), *self._rulings.values()]:
            answers = {(record.task, repr(record.answer)) for record in records}
            tasks = {record.task for record in records}
            has_changed = len(answers) > len(tasks)
            if has_changed:
                self._check_changes(records, where, asks)

    def prefixes_after_outcome(self) -> Iterator[int]:
        """The lines of first prefix records saved after their rater's outcome, however the times are read."""
        for records in self._by_rater.values():
            if {record.task for record in records} != {"prefix", "outcome"}:
                continue
            if not all(record.time and record.time.seconds for record in records):
                continue
            outcome_is_first = []  # under each reading
            for seconds in self._readings(records):
                first_prefix = min(seconds[each.line] for each in records if each.task == "prefix")
                outcome_is_first.append(min(seconds.values()) < first_prefix)
            if outcome_is_first and all(outcome_is_first):
                yield _kept(records)["prefix"].line

    def _check_changes(self, records: Sequence[_Saved], where: str, asks: bool) -> None:
        records = self._without_copied_times(records)
        dated = [record for record in records if record.time]
        if len(dated) < 2:
            return
        by_line = _kept(records)
        readings = list(self._readings(dated))
        if asks and not readings:
            last = dated[-1]
            assert last.time
            raise _refusal(where, last, f"times such as {last.time.text!r} cannot be read. {_ISO}")

        clashes = []
        for seconds in readings:
            by_time = _kept(self._in_order(records, seconds))
            changed = [task for task in by_line if by_line[task].answer != by_time[task].answer]
            if changed:
                clashes.append((by_line[changed[0]], by_time[changed[0]]))
        if not clashes:
            return
        counted, other = clashes[0]
        if len(clashes) == len(readings):
            why = f"by the records' times line {other.line} does. Sort the lines, oldest first."
            raise _refusal(where, counted, why)
        if asks:
            why = f"with day and month swapped, or in another time zone, line {other.line} does. {_ISO}"
            raise _refusal(where, counted, why)

    def _without_copied_times(self, records: Sequence[_Saved]) -> list[_Saved]:
        """A line that was copied to the end, and corrected by hand, still has its old time."""
        if self._is_newest_first:
            return list(records)
        first_answers: dict[tuple[str, str], object] = {}
        kept = []
        for record in records:
            if record.time:
                first_answer = first_answers.setdefault((record.task, record.time.text), record.answer)
                if first_answer != record.answer:
                    record = replace(record, is_dated=False)
            kept.append(record)
        return kept

    def _in_order(self, records: Sequence[_Saved], seconds: dict[int, float]) -> list[_Saved]:
        """A record with no time stays in its place."""
        dated = [record for record in records if record.line in seconds]
        if self._is_newest_first:
            dated.reverse()  # which decides between equal times
        oldest_first = iter(sorted(dated, key=lambda record: seconds[record.line]))
        return [next(oldest_first) if record.line in seconds else record for record in records]

    def _readings(self, records: Sequence[_Saved]) -> Iterator[dict[int, float]]:
        """The records' seconds by line, under each way in which their times can be read."""
        times = {record.line: record.time for record in records if record.time}
        clocks = {time.clock for time in times.values()}
        shifts = [(UNIVERSAL, 0)]
        if len(clocks) > 1:
            for clock in sorted(clocks - {UNIVERSAL}):
                shifts += [(clock, -WIDEST_OFFSET), (clock, WIDEST_OFFSET)]

        for order in self._date_orders:
            if not all(order in time.seconds for time in times.values()):
                continue
            for clock, shift in shifts:
                yield {
                    line: time.seconds[order] + (shift if time.clock == clock else 0)
                    for line, time in times.items()
                }

    @cached_property
    def _times(self) -> list[Time]:
        return [record.time for record in self._all if record.time and record.time.seconds]

    @cached_property
    def _date_orders(self) -> Sequence[str]:
        """One date such as 13/1/2025 settles it for the file. If dates have both orders, either may hold."""
        fitting = []
        for order in DATE_ORDERS:
            if all(order in time.seconds for time in self._times):
                fitting.append(order)
        return fitting or DATE_ORDERS

    @cached_property
    def _is_newest_first(self) -> bool:
        for order in self._date_orders:
            seconds = [time.seconds[order] for time in self._times if order in time.seconds]
            if len(set(seconds)) > 1 and seconds == sorted(seconds, reverse=True):
                return True
        return False


def _refusal(where: str, saved: _Saved, why: str) -> OutOfOrderError:
    record = saved.record
    return OutOfOrderError(
        f"{where}, line {saved.line}: would count as {record.rater}'s answer about clip {record.clip_id}, "
        f"but {why}"
    )
