"""Compares a published page with the one that the recomputed figures give.

Markup counts as well as text: a style rule could hide one figure and paint another in its place.
"""

import base64
import difflib
import re
from collections.abc import Iterator, Sequence

from jobs.evidence.pictures import same_picture

MAX_ALIGNED_PIECES = 5000  # aligning costs the square of this
PIECES_QUOTED = 3  # of a page that is too long to align

# How many characters a message quotes.
BEFORE_DIFFERENCE = 40
AFTER_DIFFERENCE = 60
OF_LANDMARK = 50

_TAG = re.compile(r"(<[^<>]*>)")
_PICTURE = re.compile(r"(?<=data:image/)(?:png|jpeg);base64,([A-Za-z0-9+/]+=*)")
# Stands in for each picture. It matches `_PICTURE` itself, so a forger cannot type it in place of one.
_PLACEHOLDER = "png;base64,A"


def page_differences(published: str, recomputed: str, name: str) -> Iterator[str]:
    yield from _text_differences(published, recomputed, name)
    yield from _picture_differences(published, recomputed, name)


def _text_differences(published: str, recomputed: str, name: str) -> Iterator[str]:
    found = _pieces(published)
    derived = _pieces(recomputed)
    for in_found, in_derived in _changes(found, derived):
        landmark = _text_before(derived, in_derived.start)
        found_text = _joined(found[in_found])
        derived_text = _joined(derived[in_derived])
        shown = _quote(found_text, derived_text)
        expected = _quote(derived_text, found_text)
        yield f"{name}, after {landmark!r}: shows {shown}, and recomputes as {expected}."


def _picture_differences(published: str, recomputed: str, name: str) -> Iterator[str]:
    """A picture that was added or removed is a difference in the text, so only pairs are compared here."""
    found = _PICTURE.findall(published)
    derived = _PICTURE.findall(recomputed)
    pairs = zip(found, derived, strict=False)
    for number, (found_picture, derived_picture) in enumerate(pairs, start=1):
        if not _same_encoded_picture(found_picture, derived_picture):
            yield f"{name}, picture {number}: its pixels differ from the recomputed ones, as they are shown."


def _same_encoded_picture(published: str, recomputed: str) -> bool:
    try:
        found = base64.b64decode(published)
        derived = base64.b64decode(recomputed)
        is_well_padded = base64.b64encode(found).decode() == published  # or a browser shows no picture
        return is_well_padded and same_picture(found, derived)
    except ValueError:
        return False


def _pieces(page: str) -> list[str]:
    """The tags and the texts between them, with pictures taken out."""
    without_pictures = _PICTURE.sub(_PLACEHOLDER, page)
    pieces = _TAG.split(without_pictures)
    return [piece for piece in pieces if piece]


def _changes(found: list[str], derived: list[str]) -> Iterator[tuple[slice, slice]]:
    """Where each stretch that differs lies in the two lists of pieces."""
    if len(found) == len(derived):
        for index, piece in enumerate(found):
            if piece != derived[index]:
                stretch = slice(index, index + 1)
                yield stretch, stretch
        return

    longest = max(len(found), len(derived))
    if longest > MAX_ALIGNED_PIECES:
        first = _first_difference(found, derived)
        if first is None:  # one page only goes on for longer
            first = min(len(found), len(derived))
        stretch = slice(first, first + PIECES_QUOTED)
        yield stretch, stretch
        return

    matcher = difflib.SequenceMatcher(a=found, b=derived)
    for kind, found_start, found_end, derived_start, derived_end in matcher.get_opcodes():
        if kind != "equal":
            yield slice(found_start, found_end), slice(derived_start, derived_end)


def _first_difference(one: Sequence[str], other: Sequence[str]) -> int | None:
    """None if the shorter is the start of the longer."""
    shortest = min(len(one), len(other))
    for index in range(shortest):
        if one[index] != other[index]:
            return index
    return None


def _text_before(pieces: list[str], position: int) -> str:
    """The last words that a reader sees before this position, by which to find it on the page."""
    for index in reversed(range(position)):
        words = pieces[index].split()
        text = " ".join(words)
        if text and not text.startswith("<"):
            return text[-OF_LANDMARK:]
    return "the start"


def _joined(pieces: list[str]) -> str:
    return "".join(pieces).strip(" \n")


def _quote(text: str, other: str) -> str:
    """The part of `text` around its first difference from `other`."""
    if not text:
        return "nothing"
    first = _first_difference(text, other) or 0
    start = max(0, first - BEFORE_DIFFERENCE)
    excerpt = text[start : first + AFTER_DIFFERENCE]
    if start > 0:
        excerpt = f"…{excerpt}"
    return repr(excerpt)
