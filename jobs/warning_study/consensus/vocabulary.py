"""What each word of a rating means, and which words are refused because their meaning is not certain."""

import json
from collections.abc import Iterator
from enum import StrEnum

from jobs.formats.documents import nearest
from jobs.warning_study.consensus.record import RatingRecord
from jobs.warning_study.protocol import kinds, words
from jobs.warning_study.protocol.label_settings import ONSET_ANSWERS, Labels
from jobs.warning_study.protocol.unread import SHOWN

_LASTS = ("persists", "persistent", "continues", "continuing")
_EMPTY_LISTS = ("[]", "{}", "()")  # as pandas, JSON and PostgreSQL write one into a cell


class Meaning(StrEnum):
    EVENT = "an event"
    NONE = "no event"
    UNSURE = "unsure"


def meaning_of(event_type: str, settings: Labels) -> Meaning:
    """The study's own words come first. Listing a word as an event type never changes its meaning."""
    if words.is_one_of(event_type, settings.all_none_words):
        return Meaning.NONE
    if words.is_one_of(event_type, settings.all_unsure_words) or words.decides_nothing(event_type):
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


def empty_list_faults(record: RatingRecord, settings: Labels) -> Iterator[str]:
    """With no box ticked, the rater may have seen no event or given no answer."""
    declared = [*settings.all_none_words, *settings.all_unsure_words]
    for answer in sorted(record.event_type or ()):
        if answer in _EMPTY_LISTS and not words.is_one_of(answer, declared):
            yield (
                f"event_type: {answer!r} is an empty list, saved as text. "
                'Write "none" where nothing happens, and "unsure" where there is no answer.'
            )


def _event_faults(record: RatingRecord, settings: Labels) -> Iterator[str]:
    meanings = {}
    for answer in sorted(record.event_type or ()):
        meaning = meaning_of(answer, settings)
        meanings[meaning] = answer
        if meaning == Meaning.EVENT and words.may_say_no_event(answer):
            doubt = doubt_of_word(answer, settings)
            if doubt:
                yield f"event_type: {answer[:SHOWN]!r} {doubt}"

    if Meaning.NONE in meanings and Meaning.EVENT in meanings:
        yield f"event_type: lists {meanings[Meaning.NONE][:SHOWN]!r} beside an event. Remove one."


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
        if words.says_yes(answer) or words.is_one_of(answer, _LASTS) or words.resembles(answer, needed):
            yield lost_onset(field, answer)


def lost_onset(field: str, answer: str) -> str:
    needed = ONSET_ANSWERS[field]
    listed = json.dumps([*needed, answer[:SHOWN]], ensure_ascii=False)
    return (
        f"{field}: {answer[:SHOWN]!r} is not {' or '.join(needed)}, so the onset would be lost. If it means "
        f"that, correct it. If not, list all the answers under [labels.fields], as in: {field} = {listed}"
    )


def doubt_of_word(word: str, settings: Labels) -> str | None:
    """Why a word that is not known as none or unsure cannot count as an event, however it is used."""
    declared = settings.fields.event_type
    if words.is_one_of(word, declared):
        return None
    if declared:
        return _not_one_of(word, list(dict.fromkeys([*declared, "none", "unsure"])))
    if words.needs_declaring(word) and not kinds.names_an_event(word):
        return "may mean none or unsure."
    return None


def _not_declared(field: str, answer: str, declared: list[str]) -> str:
    fault = _not_one_of(answer, declared)
    return f"{field}: {answer[:SHOWN]!r} {fault} Correct it, or list it in labels.fields.{field}."


def _not_one_of(answer: str, declared: list[str]) -> str:
    return f"is not one of {', '.join(declared)}.{nearest(answer[:SHOWN], declared)}"
