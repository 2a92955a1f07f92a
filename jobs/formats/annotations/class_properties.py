"""Tells from its name and its values whether a property of a map's features may hold their classes."""

import re
from collections import Counter

from jobs.formats.annotations.shapes import UNLABELLED

MOST_CLASSES = 50

_HANDFUL = 3
_FRACTION = re.compile(r"-?\d+\.\d+")
_COLOUR = re.compile(r"#[0-9a-fA-F]{6,8}")
_COMMON_NOUN = re.compile(r"[a-z][a-z_ ]{2,}")  # in small letters, as no name of a place is
_NUMBERED_WORD = re.compile(r"(?P<word>\D+?)[-_ ]?\d*")  # `pool`, or `pool 2`

# In a property's name, these say that it holds a class, or may do.
CLASS_NAMES = re.compile(r"label|class|categor|klass|kategor|land.?(use|cover)")
_TYPE_WORDS = {"type", "typ", "kind", "code", "gridcode", "cls", "cat", "lc", "dn", "value", "target"}
# Beside one of these, a type is not that of the thing on the ground.
_SOURCE_WORDS = {"user", "annotator", "source", "image", "img", "file", "tile", "scene", "split"}
# And these say that it tells which feature this is, how large it is, or where it came from.
_ID_WORDS = {"id", "fid", "gid", "oid", "uid", "uuid", "objectid", "index", "number", "nr"}
_CLASS_IDS = ("id", "c_id", "mc_id")
_OTHER_WORDS = {
    *("area", "length", "leng", "perimeter", "height", "width", "score", "confidence"),
    *("date", "time", "year", "created", "updated", "timestamp", "version"),
    *("user", "author", "annotator", "reviewer", "editor", "source", "note", "notes", "comment"),
    *("image", "imageid", "img", "file", "filename", "path", "tile", "crop", "scene", "split", "group"),
    *("town", "city", "country", "region", "district", "site", "street", "address", "addr"),
    *("opacity", "truncated", "occluded"),
}


def _values_look_like_classes(values: Counter[str]) -> bool:
    """Classes are few, so they repeat. A handful of features cannot show that, and there words decide."""
    given = set(values) - {UNLABELLED}
    if any(_FRACTION.fullmatch(value) for value in given):
        return False
    is_repeated = 2 * len(given) <= values.total()
    if is_repeated:
        return len(given) <= MOST_CLASSES
    if given == {"0", "1"} or all(_COLOUR.fullmatch(value) for value in given):
        return True
    if len(given) <= _HANDFUL and any(values[value] > 1 for value in given):
        return True

    if len(given) <= MOST_CLASSES and all(_COMMON_NOUN.fullmatch(value) for value in given):
        return True

    words = set()
    for value in values:
        found = _NUMBERED_WORD.fullmatch(value)
        if found is None:
            return False
        words.add(found["word"])
    most_words = max(_HANDFUL, len(given) / 2)
    return 1 < len(words) <= most_words


def _are_no_ids(values: Counter[str]) -> bool:
    """A GIS gives a new layer the one field `id`, and people type their class numbers into it."""
    counts = [count for value, count in values.items() if value not in (UNLABELLED, "0")]
    return 2 <= len(counts) <= _HANDFUL and sum(counts) >= 2 * len(counts)


def looks_like_classes(name: str, values: Counter[str]) -> bool:
    """`values` counts the features by what they have under `name`, or by their having nothing there."""
    if len(values) < 2:
        return False
    if CLASS_NAMES.search(name):
        return True
    words = set(re.split(r"[^a-z]+", name))
    if name.endswith(("type", "typ", "kind")) and not words & _SOURCE_WORDS:
        return True
    if name == "crop" and all(value.replace(" ", "").isalpha() for value in values):  # a plant, and no image
        return True
    if words & _OTHER_WORDS:
        return False
    if words & _TYPE_WORDS:
        return True
    if words & _ID_WORDS:
        return name in _CLASS_IDS and _are_no_ids(values)
    return _values_look_like_classes(values)
