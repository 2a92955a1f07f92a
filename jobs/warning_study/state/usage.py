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
    first_ratings: dict[str, Rating] = {}  # by answer
    for rating in ratings:
        first_ratings.setdefault(rating.answers[field], rating)

    yes = study.state.yes_answers(field)
    for rating in first_ratings.values():
        if is_doubtful_no(rating, field, study):
            why = f"would count as a no, but may mean unsure, or be meant as {' or '.join(yes)}."
            yield Unread(field, rating.typed[field], rating.line, why)


def is_doubtful_no(rating: Rating, field: str, study: Study) -> bool:
    """Whether its answer to a field would count as a no, though it may not be meant as one."""
    yes = study.state.yes_answers(field)
    word = rating.typed[field]
    counts_as_no = bool(yes) and rating.answers[field] not in (UNKNOWN, *yes)
    if not counts_as_no or _is_plainly_no(word, yes, study):
        return False
    if words.decides_nothing(word) or words.is_missing_code(word):
        return True

    is_listed = bool(study.state.fields[field])
    if is_listed or word.isdecimal():  # neither a listed word nor a grade is a slip
        return False
    return words.says_yes(word) or words.resembles(word, yes) or words.may_say_none(word)


def _is_plainly_no(word: str, yes: Sequence[str], study: Study) -> bool:
    if words.is_one_of(word, ["0", *study.labels.all_none_words]):
        return True
    return words.says_none(word) or negates(word, yes) or kinds.is_attentive(word)
