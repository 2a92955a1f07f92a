"""Reads one rater's answer to one field of a window, in the study's own spelling."""

from collections.abc import Sequence

from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.records import plain
from jobs.warning_study.protocol.state_settings import UNKNOWN
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.unread import SHOWN

_YES_OR_NO = {"true": "yes", "y": "yes", "1": "yes", "false": "no", "n": "no", "0": "no"}


class UnreadableAnswerError(ValueError):
    """Its text says what is wrong and how to mend it."""


def as_typed(value: object) -> str | None:
    """An answer as text in lower case, or None if there is none. A tool may give a number or a list."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list | dict):
        raise UnreadableAnswerError(f"{str(value)[:SHOWN]} is not one answer. Give exactly one.")
    answer = plain(value)
    return None if answer is None else str(answer).casefold()


def read_answer(typed: str, field: str, study: Study) -> str:
    """An answer that a definition's `yes` lists, or `unknown`, or else one that counts as a no."""
    declared = study.state.fields[field]
    yes_answers = study.state.yes_answers(field)
    listed = _find(typed, declared or yes_answers)
    if listed in yes_answers:
        return listed
    if words.is_one_of(typed, study.labels.all_unsure_words):
        return UNKNOWN

    if not declared:
        is_unknown = words.decides_nothing(typed) and not negates(typed, yes_answers)
        return UNKNOWN if is_unknown else _spelling(typed)
    if listed is None:
        raise UnreadableAnswerError(
            f"{typed[:SHOWN]!r} is not one of {', '.join(declared)}. Correct it, or list it in state.fields."
        )
    # A study that lists `probably` or `not_visible` may mean it as a no, and is asked. `unsure` is never one.
    is_unknown = words.says_unsure(listed) and not negates(listed, yes_answers)
    return UNKNOWN if is_unknown else listed


def negates(typed: str, yes_answers: Sequence[str]) -> bool:
    """Where a yes is `visible` or `clear`, `not visible` and `unclear` are a no."""
    opposites = []
    for answer in yes_answers:
        opposites += [f"not {answer}", f"no {answer}", f"non {answer}", f"un{answer}"]
    return words.is_one_of(typed, opposites)


def _find(typed: str, known: Sequence[str]) -> str | None:
    if typed in known:
        return typed
    alike = [answer for answer in known if _spelling(answer) == _spelling(typed)]
    return alike[0] if len(alike) == 1 else None


def _spelling(answer: str) -> str:
    spelling = words.spelling(answer)
    return _YES_OR_NO.get(spelling, spelling)
