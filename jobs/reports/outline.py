"""Gives a finished page its list of contents, and explains each term in the first section that uses it.

Users' text is escaped before it gets here, so every tag in the markup is one of our templates'.
"""

import re
from dataclasses import dataclass

from markupsafe import Markup

from jobs.reports.terms import TERMS, Term

_HEADING = re.compile(r"<h2>(.*?)</h2>", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True)
class Part:
    """A heading, and all that follows it up to the next."""

    anchor: str
    title: Markup
    body: Markup
    new_terms: list[Term]


@dataclass(frozen=True)
class Outline:
    answer_terms: list[Term]
    opening: Markup  # what stands before the first heading
    opening_terms: list[Term]
    parts: list[Part]


def outline(answer: Markup, body: Markup, job: str) -> Outline:
    unexplained = [term for term in TERMS if term.applies_to(job)]
    answer_terms = _take_terms(answer, unexplained)
    opening, *rest = _HEADING.split(str(body))
    opening_terms = _take_terms(opening, unexplained)

    parts = []
    titles = rest[0::2]
    bodies = rest[1::2]
    for number, (title, text) in enumerate(zip(titles, bodies, strict=True), start=1):
        terms = _take_terms(f"{title} {text}", unexplained)
        parts.append(Part(f"part-{number}", Markup(title), Markup(text), terms))
    return Outline(answer_terms, Markup(opening), opening_terms, parts)


def _take_terms(markup: str, unexplained: list[Term]) -> list[Term]:
    """The terms that this text uses, which are struck off the list."""
    text = _TAG.sub(" ", str(markup))
    used = [term for term in unexplained if term.is_used_in(text)]
    for term in used:
        unexplained.remove(term)
    return used
