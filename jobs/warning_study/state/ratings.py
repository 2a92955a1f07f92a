"""What the raters saw in each window, and what they agree on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from jobs.formats.documents import nearest
from jobs.runtime import Inputs
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.records import Record, plain, read_records
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.state_settings import UNKNOWN, Definition, State
from services.errors import InputError, Problems

Answers = Mapping[str, str]  # by field


def reading(answers: Answers, definition: Definition) -> bool | None:
    """Whether one rater's answers meet a definition, or None if the rater could not tell."""
    answer = answers[definition.field]
    if answer == UNKNOWN:
        return None
    return answer in definition.yes


@dataclass(frozen=True)
class Verdict:
    value: bool | None
    waiting_for: str = ""  # "rating" or "adjudication"


@dataclass(frozen=True)
class Window:
    """Each rater's latest record, in the order of their names, and the adjudicators' last word."""

    ratings: list[Answers]
    ruling: Answers | None

    def verdict(self, definition: Definition) -> Verdict:
        if len(self.ratings) < 2:
            return Verdict(None, waiting_for="rating")
        readings = {reading(answers, definition) for answers in self.ratings}
        if len(readings) == 1 and None not in readings:
            return Verdict(readings.pop())
        if self.ruling is None:
            return Verdict(None, waiting_for="adjudication")
        return Verdict(reading(self.ruling, definition))


def read_windows(inputs: Inputs, manifest: Manifest, registration: Registration) -> list[Window]:
    """One for each clip of the manifest."""
    latest: dict[str, dict[str, Answers]] = defaultdict(dict)  # by clip and rater
    rulings: dict[str, Answers] = {}
    problems = Problems()
    for line, record in read_records(inputs, Record, manifest, problems):
        place = f"{inputs.where('ratings')}, line {line}"
        with problems.collect():
            answers = _answers(record, registration.study.state, place)
            if registration.is_adjudicator(record.rater):
                rulings[record.clip_id] = answers
            else:
                latest[record.clip_id][record.rater] = answers
    problems.raise_any()

    windows = []
    for clip in manifest.clips:
        by_rater = latest[clip.clip_id]
        ratings = [by_rater[rater] for rater in sorted(by_rater)]
        windows.append(Window(ratings, rulings.get(clip.clip_id)))
    return windows


def _answers(record: Record, settings: State, place: str) -> Answers:
    given = record.model_extra or {}
    answers = {}
    problems = Problems()
    for field, allowed in settings.fields.items():
        answer = plain(given.get(field))
        if answer is None:
            if field in settings.needed_fields():
                hint = nearest(field, set(given) - set(settings.fields))
                problems.add(InputError(f"{place}, {field}: is missing.{hint}"))
            continue

        word = str(answer).casefold()
        if allowed and word not in allowed:
            fault = f"{word[:80]!r} is not one of {', '.join(allowed)}"
            problems.add(InputError(f"{place}, {field}: {fault}. Correct it, or list it in state.fields."))
        answers[field] = word
    problems.raise_any()
    return answers
