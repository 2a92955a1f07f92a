"""Looks at the sheets that were paired with no image, for those that belong to the snapshot after all.

Most are of images that the snapshot leaves out, and do no harm. One that only has an odd name would lose
its labels.
"""

import re
from collections.abc import Sequence

from jobs.formats.annotations.matching import Match
from jobs.formats.annotations.names import plain_stem
from jobs.formats.annotations.pictures import USE_A_TABLE
from jobs.formats.annotations.shapes import UNPAINTED, Export, Sheet
from jobs.formats.imagery.paths import stem_key
from jobs.formats.snapshot import Record
from services.errors import InputError

_FURTHER_MASK = re.compile(r"(?P<image>.+?)[-_. ]+(\(\d+\)|\d{1,2}|(masks?|labels?|part)[-_ ]?\d*)")
_MOST_ADDED_WORDS = 2


def strays_of(export: Export, matches: Sequence[Match]) -> list[Sheet]:
    matched = set()
    for match in matches:
        matched.update(match.sheets)
    return [sheet for sheet in export.sheets if sheet not in matched]


def check_no_further_mask(strays: Sequence[Sheet], matches: Sequence[Match]) -> None:
    """`roof_2.png` beside `roof.png`. If some masks are plainly of other images, this one may be too."""
    by_stem = {match.picture.stem: match for match in matches}
    further = []
    for sheet in strays:
        found = _FURTHER_MASK.fullmatch(stem_key(sheet.name))
        match = by_stem.get(found["image"]) if found else None
        if match is None:
            return
        further.append((sheet, match))
    for sheet, match in further:
        if sheet.size == match.picture.size and _marks_something(sheet):
            raise InputError(
                f"{sheet.place}: may be a further mask of {match.picture.name}, beside "
                f"{match.sheets[0].place}. If it is not, move it away. {USE_A_TABLE}"
            )


def _marks_something(sheet: Sheet) -> bool:
    is_mask_without_paint = sheet.size is not None and {shape.label for shape in sheet.shapes} == {UNPAINTED}
    return bool(sheet.shapes) and not is_mask_without_paint


def _words(stem: str) -> tuple[str, ...]:
    """The same for `Roof-07` and `roof_7`."""
    words = re.findall(r"\d+|[^\W\d_]+", stem)
    return tuple(word.lstrip("0") for word in words)


def _shortenings(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The name itself, and what it is without a word or two at either end. A number is no such word."""
    shorter = [words]
    for count in range(1, _MOST_ADDED_WORDS + 1):
        if "".join(words[:count]).isalpha():
            shorter.append(words[count:])
        if "".join(words[-count:]).isalpha():
            shorter.append(words[:-count])
    return shorter


def check_none_misnamed(strays: Sequence[Sheet], missing: Sequence[Record]) -> None:
    """`roof_gt.png` or `roof (1).txt`, while `roof` has no labels. It must not pass for an empty image."""
    by_words = {}
    for record in missing:
        by_words[_words(stem_key(record.id))] = record.id
        if record.imported_from:
            by_words[_words(stem_key(record.imported_from.file))] = record.imported_from.file
    by_words.pop((), None)
    for sheet in filter(_marks_something, strays):
        for name in sheet.names[:1]:
            stem = re.sub(r" ?\(\d+\)$", "", plain_stem(name))
            for words in _shortenings(_words(stem)):
                if words in by_words and stem_key(name) != stem_key(by_words[words]):
                    raise InputError(
                        f"{sheet.place}: was paired with no image, and may label {by_words[words]}, which "
                        f"has no labels. If it does not, take it out of the export. {USE_A_TABLE}"
                    )
