"""Holds the log to each rule of blindness again, with the study and the manifest in place of its own word."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from jobs.rating.log.history import Log
from jobs.rating.tasks import Answer, Key, digest_of_tasks
from jobs.warning_study.blindness.served import subject_of
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.queues import CALIBRATION, Assignment

Verdicts = Iterator[tuple[int, bool]]  # each line that a rule applies to, and whether it keeps the rule


@dataclass(frozen=True)
class Rule:
    name: str
    status: Literal["enforced", "declared", "broken"]
    lines_checked: int | None = None  # None where the log cannot show it
    broken_at: Sequence[int] = ()


@dataclass(frozen=True)
class Blindness:
    log: Log | None
    rules: list[Rule]


class _Checks:
    def __init__(self, log: Log, clips: Sequence[Clip], assignments: Sequence[Assignment]) -> None:
        self._log = log
        self._subjects = {clip.clip_id: subject_of(clip) for clip in clips}
        self._batches = {Key(rater, clip_id, task): batch for batch, rater, clip_id, task in assignments}
        self._answers: list[Answer] = []  # with those that were corrected
        self._first_line: dict[Key, int] = {}
        for entry in log.entries:
            if entry.stamp.entry in ("answer", "ruling"):
                answer = entry.answer(log.item_key)
                self._answers.append(answer)
                self._first_line.setdefault(answer.key, answer.line)

    def _of_raters(self) -> Iterator[Answer]:
        return (answer for answer in self._answers if not answer.is_ruling)

    def rotation(self) -> Verdicts:
        registered = defaultdict(list)
        for key, batch in self._batches.items():
            registered[batch].append((key, self._subjects[key.item]))
        for batch, opened in self._log.batches.items():
            yield opened.line, opened.digest == digest_of_tasks(registered[batch])
        for answer in self._of_raters():
            yield answer.line, answer.key in self._batches

    def calibration_first(self) -> Verdicts:
        later = [opened.line for batch, opened in self._log.batches.items() if batch != CALIBRATION]
        for answer in self._of_raters():
            is_in_a_phase = bool(later) and answer.line > later[0]
            yield answer.line, is_in_a_phase != (self._batches.get(answer.key) == CALIBRATION)

    def prefix_first(self) -> Verdicts:
        for answer in self._answers:
            prefix = self._first_line.get(answer.key._replace(kind="prefix"))
            if answer.kind == "outcome" or (answer.kind == "event" and prefix):
                first_sight = self._log.shown.get(answer.key, answer.line)
                yield answer.line, prefix is not None and prefix < first_sight

    def prefix_final(self) -> Verdicts:
        for answer in self._answers:
            if answer.kind == "prefix":
                yield answer.line, answer.line == self._first_line[answer.key]

    def event_rater(self) -> Verdicts:
        for answer in self._of_raters():
            if answer.kind == "event" and self._batches.get(answer.key) != CALIBRATION:
                yield answer.line, answer.key._replace(kind="prefix") not in self._first_line

    def adjudicator(self) -> Verdicts:
        raters = {answer.rater for answer in self._of_raters()}
        last_line = {(answer.item, answer.kind): answer.line for answer in self._of_raters()}
        for answer in self._answers:
            if answer.is_ruling:
                is_last = last_line.get((answer.item, answer.kind), answer.line) < answer.line
                yield answer.line, is_last and answer.rater not in raters


Table = Mapping[str, Callable[[_Checks], Verdicts] | None]

_OF_BOTH: Table = {
    "whitelist": None,
    "rotation": _Checks.rotation,
    "calibration_first": _Checks.calibration_first,
    "adjudicator": _Checks.adjudicator,
}
_OF_A_WARNING_STUDY: Table = {
    **_OF_BOTH,
    "prefix_first": _Checks.prefix_first,
    "prefix_final": _Checks.prefix_final,
    "event_rater": _Checks.event_rater,
}


def of_warning_study(log: Log | None, clips: Sequence[Clip], assignments: Sequence[Assignment]) -> Blindness:
    return _judge(_OF_A_WARNING_STUDY, log, clips, assignments)


def of_state_validation(
    log: Log | None, clips: Sequence[Clip], assignments: Sequence[Assignment]
) -> Blindness:
    return _judge(_OF_BOTH, log, clips, assignments)


def _judge(table: Table, log: Log | None, clips: Sequence[Clip], assigned: Sequence[Assignment]) -> Blindness:
    if log is None:
        return Blindness(None, [Rule(name, "declared") for name in table])

    checks = _Checks(log, clips, assigned)
    rules = []
    for name, check in table.items():
        if check is None:
            rules.append(Rule(name, "enforced"))
            continue
        verdicts = list(check(checks))
        broken_at = sorted(line for line, is_kept in verdicts if not is_kept)
        rules.append(Rule(name, "broken" if broken_at else "enforced", len(verdicts), broken_at))
    return Blindness(log, rules)
