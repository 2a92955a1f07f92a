"""Decides whether each answer that is not a yes may count as a no.

A definition lists its yes, and so says that other answers are a no. The study is asked only about those
that look like something else: a slip for a yes, a code for a missing value, or a word of doubt.
"""

from collections.abc import Iterator, Sequence

from jobs.warning_study.protocol import kinds, words
from jobs.warning_study.protocol.state_settings import UNKNOWN
from jobs.warning_study.protocol.study import Study
from jobs.warning_study.protocol.unread import Unread, refuse_unread
from jobs.warning_study.state.answers import negates
from jobs.warning_study.state.ratings import Rating


def check_answers(ratings: Sequence[Rating], study: Study, where: str) -> None:
    unread: list[Unread] = []
    for field in study.state.fields:
        if study.state.yes_answers(field):
            unread += _unread_of(field, ratings, study)
    refuse_unread(unread, where, study.labels.fields, events=None)


def _unread_of(field: str, ratings: Sequence[Rating], study: Study) -> Iterator[Unread]:
    yes = study.state.yes_answers(field)
    noes: dict[str, Rating] = {}  # by each answer that would count as a no, its first record
    for rating in ratings:
        if rating.answers[field] not in (UNKNOWN, *yes):
            noes.setdefault(rating.answers[field], rating)

    is_open = not study.state.fields[field]
    for rating in noes.values():
        word = rating.typed[field]
        if _is_plainly_no(word, yes, study):
            continue
        is_doubtful = words.decides_nothing(word) or words.is_missing_code(word)
        if is_open:
            is_doubtful = is_doubtful or could_be_misread(word, yes, study)
        if is_doubtful:
            why = f"would count as a no, but may mean unsure, or be meant as {' or '.join(yes)}."
            yield Unread(field, word, rating.line, why)


def could_be_misread(word: str, yes: Sequence[str], study: Study) -> bool:
    """Whether a word of an open field, which is not a yes, may not be meant as a no."""
    if _is_plainly_no(word, yes, study):
        return False
    if word.isdecimal():
        return words.is_missing_code(word)
    return words.says_yes(word) or words.resembles(word, yes) or words.may_say_none(word)


def _is_plainly_no(word: str, yes: Sequence[str], study: Study) -> bool:
    if words.is_one_of(word, ["0", *study.labels.all_none_words]):
        return True
    return words.says_none(word) or negates(word, yes) or kinds.is_attentive(word)
