"""What the raters saw in each window, and what they agree on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from jobs.formats.documents import nearest
from jobs.rating.log.history import Log
from jobs.runtime import Inputs
from jobs.warning_study.blindness.served import STATE_FAMILY, read_served
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.order import Order
from jobs.warning_study.protocol.records import Record, read_records
from jobs.warning_study.protocol.registration import Registration
from jobs.warning_study.protocol.state_settings import UNKNOWN, Definition
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.state.answers import UnreadableAnswerError, as_typed, read_answer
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


@dataclass(frozen=True)
class Rating:
    """One record. Only the fields that some figure depends on are kept."""

    line: int
    rater: str
    typed: Answers  # as the rater wrote them, in lower case
    answers: Answers  # as they are read


@dataclass(frozen=True)
class Ratings:
    windows: list[Window]  # one for each clip of the manifest
    current: list[Rating]  # the records that count, in the order of their lines
    unlisted: dict[str, int]  # the first line of raters whom study.toml lacks
    order: Order
    served: Log | None = None  # where the rating server wrote the file


def read_ratings(inputs: Inputs, manifest: Manifest, registration: Registration) -> Ratings:
    latest: dict[str, dict[str, Rating]] = defaultdict(dict)  # by clip and rater
    rulings: dict[str, Rating] = {}
    unlisted: dict[str, int] = {}
    problems = Problems()
    order = Order()
    served = read_served(inputs, STATE_FAMILY)
    for line, record in read_records(inputs, Record, manifest, problems, served):
        with problems.collect():
            rating = read_rating(record, line, registration.study, inputs.where("ratings"))
            order.add(record, line, rating.answers)
            if registration.is_adjudicator(record.rater):
                rulings[record.clip_id] = rating
                order.add_ruling(record, line, rating.answers)
                continue
            latest[record.clip_id][record.rater] = rating
            if not registration.study.is_rater(record.rater):
                unlisted.setdefault(record.rater, line)
    problems.raise_any()
    order.check(inputs.where("ratings"))

    windows = []
    current = list(rulings.values())
    for clip in manifest.clips:
        ratings = sorted(latest[clip.clip_id].values(), key=lambda rating: rating.rater)
        ruling = rulings.get(clip.clip_id)
        answers = [rating.answers for rating in ratings]
        windows.append(Window(answers, ruling.answers if ruling else None))
        current += ratings
    current.sort(key=lambda rating: rating.line)
    return Ratings(windows, current, unlisted, order, served)


def read_rating(record: Record, line: int, study: Study, where: str) -> Rating:
    given = record.model_extra or {}
    needed = study.state.needed_fields()
    typed = {}
    answers = {}
    problems = Problems()
    for field, declared in study.state.fields.items():
        if field not in needed and not declared:
            continue
        place = f"{where}, line {line}, {field}"
        try:
            text = as_typed(given.get(field))
            answer = read_answer(text, field, study) if text else None
        except UnreadableAnswerError as error:
            problems.add(InputError(f"{place}: {error}"))
            continue

        if field not in needed:
            continue
        if text and answer:
            typed[field] = text
            answers[field] = answer
        else:
            hint = nearest(field, set(given) - set(study.state.fields))
            problems.add(InputError(f"{place}: is missing.{hint}"))
    problems.raise_any()
    return Rating(line, record.rater, typed, answers)
