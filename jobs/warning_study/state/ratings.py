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
    answer = answers[definition.field]
    return None if answer == UNKNOWN else answer in definition.yes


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
        readings = {reading(answers, definition) for answers in self.ratings}
        if len(self.ratings) < 2:
            return Verdict(None, "rating")
        if len(readings) == 1 and None not in readings:
            return Verdict(readings.pop())
        return Verdict(reading(self.ruling, definition)) if self.ruling else Verdict(None, "adjudication")


def _answers(record: Record, settings: State, place: str) -> Answers:
    given, problems, answers = record.model_extra or {}, Problems(), {}
    for field, allowed in settings.fields.items():
        answer = plain(given.get(field))
        if answer is None and field in settings.needed_fields():
            problems.add(
                InputError(
                    f"{place}, {field}: is missing.{nearest(field, set(given) - set(settings.fields))}"
                )
            )
        elif answer is not None:
            answers[field] = str(answer).casefold()
            if allowed and answers[field] not in allowed:
                choices = f"{', '.join(allowed)}. Correct it, or list it in state.fields"
                problems.add(InputError(f"{place}, {field}: {str(answer)[:80]!r} is not one of {choices}."))
    problems.raise_any()
    return answers


def read_windows(inputs: Inputs, manifest: Manifest, registration: Registration) -> list[Window]:
    """One for each clip of the manifest."""
    problems = Problems()
    latest: dict[str, dict[str, Answers]] = defaultdict(dict)
    rulings: dict[str, Answers] = {}
    for line, record in read_records(inputs, Record, manifest, problems):
        with problems.collect():
            answers = _answers(record, registration.study.state, f"{inputs.where('ratings')}, line {line}")
            if registration.is_adjudicator(record.rater):
                rulings[record.clip_id] = answers
            else:
                latest[record.clip_id][record.rater] = answers
    problems.raise_any()
    return [
        Window([answers for _, answers in sorted(latest[clip.clip_id].items())], rulings.get(clip.clip_id))
        for clip in manifest.clips
    ]
