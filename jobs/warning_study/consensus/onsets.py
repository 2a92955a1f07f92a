"""Refuses a record whose onset would be lost, or read on the wrong clock."""

import re
from collections.abc import Iterator, Sequence

from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.vocabulary import lost_onset
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.label_settings import ONSET_ANSWERS

_OVER = ("never", "resolved", "ended", "stopped", "passed", "subsided", "gone", "incompatible")
_CONFIDENCE = re.compile(r"onset[\W_]?(confidence|certainty|quality)")  # a grade, and no time
_HAS_DIGIT = re.compile(r"\d")


def onset_faults(ratings: Sequence[Rating]) -> Iterator[tuple[int, str]]:
    """Each with its line. `ratings` are all the records that count."""
    in_use = set()  # the raters who know a field's registered words, each with that field
    for rating in ratings:
        for field, needed in ONSET_ANSWERS.items():
            if words.is_one_of(getattr(rating.record, field) or "", needed):
                in_use.add((rating.rater, field))

    for rating in ratings:
        for fault in [
            *_on_another_clock(rating),
            *_under_another_key(rating),
            *_in_other_words(rating, in_use),
        ]:
            yield rating.line, fault


def _on_another_clock(rating: Rating) -> Iterator[str]:
    """Near a route's start, an onset that was counted from the clip is within `onset_within` of it too."""
    onset = rating.stated_onset
    anchor = rating.clip.t
    if onset is None or rating.is_ongoing:
        return
    is_prefix = rating.task == "prefix"
    field = "onset_interval_s" if is_prefix else "event_onset_s"
    length = rating.settings.clip_after
    # No setting gives a prefix's length, so this allows for one of twice the event clip's.
    shown_before = 2 * length if is_prefix else rating.settings.onset_tolerance
    fits_the_clip = 0 <= onset <= length and onset < anchor - shown_before
    if fits_the_clip or onset < 0 <= anchor:
        yield (
            f"{field}: {onset:g} looks like seconds of the clip, whose t is {anchor:g}, or like a code. Give "
            "onsets in route seconds, and null where there is none."
        )


def _under_another_key(rating: Rating) -> Iterator[str]:
    record = rating.record
    others = dict(record.model_extra or {})
    lacking = {}  # by field, a part of any name that a tool may give it
    if rating.task == "prefix":
        others["event_onset_s"] = record.event_onset_s
        if record.onset_interval_s:
            lacking = {"compatibility": "compat", "concern_persists": "persist|^concern$"}
        elif record.compatibility and record.concern_persists and not _has_ended(rating):
            lacking = {"onset_interval_s": "onset|interval"}
    elif rating.is_event and not rating.is_ongoing:
        others["onset_interval_s"] = record.onset_interval_s
        lacking = {"event_onset_s": "onset", "ongoing_at_anchor": "ongoing"}

    for field, part in lacking.items():
        if getattr(record, field) is not None:
            continue
        for key, value in others.items():
            if _CONFIDENCE.fullmatch(key.casefold()):
                continue
            if re.search(part, key.casefold()) and _could_be(field, str(value).casefold()):
                yield f"{field}: is missing, and {key!r} would be ignored. If that is meant, rename it."


def _could_be(field: str, value: str) -> bool:
    if field in ONSET_ANSWERS:
        return words.is_one_of(value, ONSET_ANSWERS[field])
    if field == "ongoing_at_anchor":
        return words.says_yes(value)
    return bool(_HAS_DIGIT.search(value))


def _in_other_words(rating: Rating, in_use: set[tuple[str, str]]) -> Iterator[str]:
    """A rater who never writes `ongoing` may have their own word for it."""
    if rating.task != "prefix" or rating.record.onset_interval_s is None or _has_ended(rating):
        return
    for field in ONSET_ANSWERS:
        answer = getattr(rating.record, field)
        is_declared = bool(getattr(rating.settings.fields, field))
        if answer and not is_declared and (rating.rater, field) not in in_use:
            yield lost_onset(field, answer)


def _has_ended(rating: Rating) -> bool:
    """One of its answers plainly rules out an onset, whatever the other means."""
    for field in ONSET_ANSWERS:
        answer = getattr(rating.record, field)
        if answer is None:
            continue
        if words.is_one_of(answer, _OVER) or words.says_none(answer) or words.decides_nothing(answer):
            return True
    return False
