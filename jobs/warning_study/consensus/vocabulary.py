"""What each word of a rating means, and which words are refused because their meaning is not certain."""

from collections.abc import Iterator
from enum import StrEnum

from jobs.formats.documents import nearest
from jobs.warning_study.consensus.record import RatingRecord
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.study import ONSET_ANSWERS, Labels

_YES = ("yes", "y", "true", "1", "persists", "persistent", "continues", "continuing")
_SHOWN = 80  # characters of an answer in a message


class Meaning(StrEnum):
    EVENT = "an event"
    NONE = "no event"
    UNSURE = "unsure"


def meaning_of(event_type: str, settings: Labels) -> Meaning:
    """The study's own words come first. Listing a word as an event type never changes its meaning."""
    if words.is_one_of(event_type, settings.none_words):
        return Meaning.NONE
    if words.is_one_of(event_type, settings.unsure_words) or words.decides_nothing(event_type):
        return Meaning.UNSURE
    return Meaning.NONE if words.says_none(event_type) else Meaning.EVENT


def gives_onset(record: RatingRecord) -> bool:
    """Whether a prefix rater's concern lasts until the anchor, so that their interval marks the onset."""
    for field, needed in ONSET_ANSWERS.items():
        answer = getattr(record, field)
        if answer is None or not words.is_one_of(answer, needed):
            return False
    return True


def faults_of(record: RatingRecord, settings: Labels) -> Iterator[str]:
    """Each starts with the name of its field."""
    if record.task == "prefix":
        return _prefix_faults(record, settings)
    return _event_faults(record, settings)


def _event_faults(record: RatingRecord, settings: Labels) -> Iterator[str]:
    declared = settings.fields.event_type
    meanings = {}
    for answer in sorted(record.event_type or ()):
        meaning = meaning_of(answer, settings)
        meanings[meaning] = answer
        if meaning != Meaning.EVENT or words.is_one_of(answer, declared):
            continue
        if declared:
            yield _not_declared("event_type", answer, [*declared, "none", "unsure"])
        elif words.may_say_none(answer):
            yield (
                f"event_type: {answer[:_SHOWN]!r} may mean none or unsure. If it does, write that. If it is "
                "a kind of event, list all the kinds in labels.fields.event_type."
            )

    if Meaning.NONE in meanings and Meaning.EVENT in meanings:
        yield f"event_type: lists {meanings[Meaning.NONE][:_SHOWN]!r} beside an event. Remove one."


def _prefix_faults(record: RatingRecord, settings: Labels) -> Iterator[str]:
    for field, needed in ONSET_ANSWERS.items():
        answer = getattr(record, field)
        declared = getattr(settings.fields, field)
        if answer is None or words.is_one_of(answer, declared):
            continue
        if declared:
            yield _not_declared(field, answer, declared)
            continue

        if record.onset_interval_s is None or words.is_one_of(answer, needed):
            continue
        if words.is_one_of(answer, _YES) or words.resembles(answer, needed):
            yield (
                f"{field}: {answer[:_SHOWN]!r} is not {' or '.join(needed)}, so the onset would be lost. "
                f"Correct it, or list all the answers in labels.fields.{field}."
            )


def _not_declared(field: str, answer: str, declared: list[str]) -> str:
    shown = answer[:_SHOWN]
    return (
        f"{field}: {shown!r} is not one of {', '.join(declared)}.{nearest(shown, declared)} "
        f"Correct it, or list it in labels.fields.{field}."
    )
