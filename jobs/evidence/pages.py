"""Comparing a published page with the one that the recomputed figures give.

Markup counts as well as text: a style rule could hide one figure and paint another in its place.
"""

import base64
import difflib
import re
from collections.abc import Iterator

from jobs.evidence.pictures import same_picture

MAX_ALIGNED_PIECES = 5000  # aligning costs the square of this

_PICTURE = re.compile(r"(?<=data:image/)(?:png|jpeg);base64,([A-Za-z0-9+/]+={0,2})")
_PLACE = "png;base64,A"  # itself a match, so no page can hold this place without a picture in it


def _pieces(page: str) -> list[str]:
    """The tags and the texts between them, with pictures taken out."""
    return [piece for piece in re.split(r"(<[^<>]*>)", _PICTURE.sub(_PLACE, page)) if piece]


def _quote(pieces: list[str], other: list[str]) -> str:
    """The stretch around the first difference."""
    text, theirs = "".join(pieces).strip(" \n"), "".join(other).strip(" \n")
    first = next((at for at, pair in enumerate(zip(text, theirs, strict=False)) if pair[0] != pair[1]), 0)
    start = max(0, first - 40)
    return repr(("…" if start else "") + text[start : first + 60]) if text else "nothing"


def _changes(found: list[str], derived: list[str]) -> Iterator[tuple[slice, slice]]:
    if len(found) == len(derived):
        yield from ((slice(at, at + 1),) * 2 for at in range(len(found)) if found[at] != derived[at])
    elif max(len(found), len(derived)) <= MAX_ALIGNED_PIECES:
        for kind, *ends in difflib.SequenceMatcher(a=found, b=derived).get_opcodes():
            if kind != "equal":
                yield slice(*ends[:2]), slice(*ends[2:])
    else:
        shorter = min(len(found), len(derived))
        first = next((at for at in range(shorter) if found[at] != derived[at]), shorter)
        yield (slice(first, first + 3),) * 2


def page_differences(published: str, recomputed: str, name: str) -> Iterator[str]:
    found, derived = _pieces(published), _pieces(recomputed)
    for mine, theirs in _changes(found, derived):
        texts = (" ".join(derived[at].split()) for at in reversed(range(theirs.start)))
        before = next((text for text in texts if text and text[0] != "<"), "the start")
        one, other = found[mine], derived[theirs]
        place = f"{name}, after {before[-50:]!r}"
        yield f"{place}: shows {_quote(one, other)}, and recomputes as {_quote(other, one)}."
    pictures = zip(_PICTURE.findall(published), _PICTURE.findall(recomputed), strict=False)
    for number, pair in enumerate(pictures, start=1):
        try:
            is_same = same_picture(*map(base64.b64decode, pair))
        except ValueError:
            is_same = False
        if not is_same:
            yield f"{name}, picture {number}: its pixels differ from the recomputed ones, as they are shown."
