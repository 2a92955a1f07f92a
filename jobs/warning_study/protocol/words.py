"""Recognises the ways in which raters write "nothing happened" and "I cannot tell".

A field with no declared vocabulary takes any word. Without `word_lists`, `nothing` and `not sure` would be
unknown. A word that those lack is judged by how it is used. Every function takes an answer in lower case.

What these functions accept decides labels. Reading one more word as none or unsure needs an erratum.
"""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

from jobs.warning_study.protocol import word_lists

_CLAUSE_BREAK = re.compile(r"[,;:()/|]| [-–—] |\. ")
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")


def spelling(answer: str) -> str:
    """The same for `hard brake`, `hard_brake` and `hard-brake.`, but not for `1-2` and `12`."""
    text = unicodedata.normalize("NFKC", answer).rstrip(".!")
    return _SEPARATOR.sub("", text)


def is_one_of(answer: str, known: Iterable[str]) -> bool:
    return spelling(answer) in map(spelling, known)


def says_none(answer: str) -> bool:
    return (
        _phrase(answer, word_lists.NEGATED) in word_lists.NONE
        or _phrase(answer, word_lists.FILLER) in word_lists.ALL_IS_WELL
    )


def says_unsure(answer: str) -> bool:
    """Such as `not sure`, `can't tell` and `?`, which can mean nothing else."""
    if set(answer) == {"?"} or _phrase(answer, word_lists.FILLER) in word_lists.UNSURE:
        return True
    telling = [word for word in words_of(answer) if word not in word_lists.FILLER]
    return bool(word_lists.CANNOT_TELL.match(" ".join(telling)))


def decides_nothing(answer: str) -> bool:
    """Unsure, or hedged as in `maybe brake` and `brake?`, or no answer at all, as in `n/a` and `-`."""
    if not answer.strip("-–—_.!/*[](){} ") or _phrase(answer, word_lists.FILLER) in word_lists.NO_ANSWER:
        return True
    sentence = " ".join(words_of(answer))
    if word_lists.BAD_FOOTAGE.fullmatch(sentence) or word_lists.CANNOT_SEE.fullmatch(sentence):
        return True
    if "?" in answer or word_lists.HEDGES.intersection(words_of(answer)):
        return True
    return any(says_unsure(clause) for clause in _CLAUSE_BREAK.split(answer))


def may_say_none(answer: str) -> bool:
    """It could mean none or unsure, or an event: `0`, `noen`, `event unclear`, `nothing but a cyclist`."""
    if word_lists.PLACEHOLDER.fullmatch(answer) or is_misspelt(answer, word_lists.OFTEN_MISSPELT):
        return True
    if word_lists.LEFT_BY_A_FORM.fullmatch(" ".join(words_of(answer))):
        return True
    if {"none", "nothing", "unsure"}.intersection(words_of(answer)):
        return True
    if run_together(answer) in word_lists.EITHER_WAY or word_lists.DENIAL.fullmatch(answer):
        return True
    if _phrase(answer, word_lists.NEGATED) in word_lists.UNSURE | word_lists.NO_ANSWER:
        return True
    return any(says_none(clause) for clause in _CLAUSE_BREAK.split(answer))


def may_say_no_event(answer: str) -> bool:
    return may_say_none(answer) or run_together(answer) in word_lists.USUAL_STATE


def says_yes(answer: str) -> bool:
    return is_one_of(answer, word_lists.YES)


def is_missing_code(answer: str) -> bool:
    """Such as `99` and `-1`, or signs alone, such as an emoji."""
    return bool(word_lists.MISSING_CODE.fullmatch(answer)) or not words_of(answer)


def needs_declaring(answer: str) -> bool:
    """Not even an onset shows that it is an event."""
    return may_say_no_event(answer) or is_missing_code(answer) or has_negation(answer)


def has_negation(answer: str) -> bool:
    """Such as `no_threat`, but also `no_response` and `unknown_object`."""
    return bool(word_lists.NEGATIONS.intersection(words_of(answer)))


def resembles(answer: str, known: Iterable[str]) -> bool:
    """Whether it is a slip for one of the known words, or holds one without negating it."""
    known = list(known)
    if is_misspelt(answer, known):
        return True
    for word in known:
        holds_it = set(words_of(word)) <= set(words_of(answer))
        if holds_it and not has_negation(answer):
            return True
    return False


def is_misspelt(answer: str, known: Iterable[str]) -> bool:
    written = spelling(answer)
    for word in map(spelling, known):
        # A slip seldom changes a word's start, unless it swaps letters. So `cone` is no slip for `none`.
        starts_alike = written[:2] == word[:2] or sorted(written) == sorted(word)
        is_as_long = abs(len(written) - len(word)) <= 2
        needed = 0.75 if len(word) <= 4 else 0.8  # about one wrong letter
        if starts_alike and is_as_long and SequenceMatcher(None, written, word).ratio() >= needed:
            return True
    return False


def words_of(answer: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", answer)
    letters = re.sub(r"['’`\u0300-\u036f]", "", decomposed)
    return re.findall(r"[^\W_]+", letters)


def run_together(answer: str) -> str:
    """`lane change` and `lane_change` are both `lanechange`."""
    return "".join(words_of(answer))


def _phrase(answer: str, dropped: frozenset[str]) -> str:
    """The answer as the lists write it. It keeps all its words if it is listed so: `n/a` is not `n`."""
    words = words_of(answer)
    if len(words) > 1 and words[0].isdigit():  # a choice's number, as in `99 = unknown`
        words = words[1:]
    whole = "".join(words)
    lists = (word_lists.NONE, word_lists.ALL_IS_WELL, word_lists.UNSURE, word_lists.NO_ANSWER)
    if any(whole in phrases for phrases in lists):
        return whole
    return "".join(word for word in words if word not in dropped)
