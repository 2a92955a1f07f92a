"""Decides which of an export's labels are the target, the background, and to be ignored."""

import re
import shlex
from collections.abc import Iterable

from jobs.formats.annotations.doubts import DOUBT, IGNORE_LABEL
from jobs.formats.annotations.mask_values import value_of
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.annotations.shapes import NO_DATA, UNLABELLED, UNPAINTED, Export
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from services.errors import InputError

LABELS_SHOWN = 20

_BACKGROUND = re.compile(r"_*(background|bg|negative|none)_*|not?[-_ ].+")
_NOT_THE_TARGET = re.compile(
    r"_*(back.?ground|bg|holes?|courtyard|cut.?out|eraser?|exclude|negative|none)_*"
    r"|(no|not|non|hole|background)[-_ ].+|.+[-_ ](hole|background)"
)
_NAMES_NOTHING = re.compile(r"0+(\.0*)?|-1|false|no|null|nothing|empty|blank|void|gap|inner|interior")
_NOT_KNOWN = re.compile(rf"{DOUBT}|.+ \({DOUBT}\)")
_OFTEN_NO_DATA = re.compile(r"-\d.*|inf|65535|32767|9{4,}|\d{10}|.*e\+\d+")
_VOID_COLOUR = "#e0e0c0"  # of the value 255 in the palette of PASCAL VOC, which most tools copy


def listed(labels: Iterable[str]) -> str:
    names = sorted(labels)
    shown = ", ".join(repr(name[:60]) for name in names[:LABELS_SHOWN])
    if len(names) > LABELS_SHOWN:
        return f"{shown}, …"
    return shown


def may_be_a_hole(label: str) -> bool:
    """Whether the label says that what it covers is not the target, as `_background_` and `no solar` do."""
    return bool(_NOT_THE_TARGET.fullmatch(name_key(label)))


def names_nothing(label: str) -> bool:
    """Whether the label could be a class or a hole, as `0` could, so that only its place can tell."""
    return label == UNLABELLED or bool(_NAMES_NOTHING.fullmatch(name_key(label)))


def _keys(labels: Iterable[str]) -> set[str]:
    return {name_key(label) for label in labels}


def _kinds_by_key(how: Reading) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for label, kind in how.named_labels():
        other = kinds.setdefault(name_key(label), kind)
        if other != kind:
            raise InputError(f"{label!r} is given to both --{other} and --{kind}. Choose one.")
    kinds.setdefault(IGNORE_LABEL, "ignore")
    kinds.setdefault(NO_DATA, "ignore")
    return kinds


def _check_mask_values(unmapped: set[str], where: str) -> None:
    if "255" in unmapped:
        raise InputError(
            f"{where}: has the value 255, which is the target in some masks and ignored in others. "
            "Say which, with --positive 255 or --ignore 255. If the target is black on white, give "
            "--positive 0 --background 255."
        )
    if _VOID_COLOUR in unmapped:
        raise InputError(
            f"{where}: has the colour {_VOID_COLOUR}, with which PASCAL VOC marks pixels that have no label. "
            f"Give --ignore '{_VOID_COLOUR}' not to score it, or give it to --background or --positive."
        )
    for label in sorted(unmapped):
        if _OFTEN_NO_DATA.fullmatch(label):
            raise InputError(
                f"{where}: has the value {label}, which often means no data, and is not tagged as nodata. "
                f"Say what it is, with --ignore={label}, --background={label} or --positive={label}."
            )


def _check_spelling(how: Reading, known: set[str], unmapped: set[str], where: str) -> None:
    """A label that nobody happened to use is harmless, unless it may be another one mistyped."""
    known_keys = _keys(known)
    for label, kind in how.named_labels():
        suggestion = nearest(label, unmapped)
        if suggestion and name_key(label) not in known_keys:
            raise InputError(f"--{kind} {label}: {where} has no such label.{suggestion}")


def _letters(label: str) -> str:
    """The same for `solar panel`, `Solar_Panels` and `solar-panel-2`."""
    return "".join(filter(str.isalpha, name_key(label))).removesuffix("s")


def _is_respelled(label: str, named: str) -> bool:
    if value_of(named) is not None:
        return value_of(label) == value_of(named)
    is_numbered = any(map(str.isdigit, named))  # as `class1` is, beside `class2`
    return not is_numbered and bool(_letters(named)) and _letters(label) == _letters(named)


def _check_plainly_other(unmapped: set[str], how: Reading, where: str) -> None:
    """A label that is left out becomes background, which is right only for that of another class."""
    for label in sorted(unmapped):
        quoted = shlex.quote(label)
        if _NOT_KNOWN.fullmatch(name_key(label)):
            raise InputError(
                f"{where}: has the label {label!r}, and nobody mapped it. Give --ignore {quoted} not to "
                "score it, or give it to --positive or --background."
            )
        for named in how.positive:
            if _is_respelled(label, named):
                raise InputError(
                    f"{where}: has the label {label!r}, which looks like the target's {named!r}. Give "
                    f"--positive {quoted} too, or else give it to --background or --ignore."
                )


def _only_target(export: Export, unmapped: set[str], where: str) -> set[str]:
    """With no --positive, the one label that is left over."""
    if export.is_masks:
        unmapped = unmapped - {UNPAINTED}
        is_clear = unmapped <= {"1"}
    else:
        keys = _keys(unmapped)
        is_background = any(_BACKGROUND.fullmatch(key) for key in keys)
        is_clear = len(keys) <= 1 and not is_background
    if not is_clear:
        raise InputError(f"{where}: has the labels {listed(unmapped)}. Name the target's with --positive.")
    return unmapped


def _check_not_dark_on_light(kinds: dict[str, Kind], unmapped: set[str], where: str) -> None:
    has_only_backgrounds = "background" in kinds.values() and "positive" not in kinds.values()
    if has_only_backgrounds and UNPAINTED in unmapped:
        raise InputError(
            f"{where}: none of its values is the target. Give --positive 0 if that is black, or "
            "--background 0 if nothing is marked."
        )


def map_labels(export: Export, how: Reading, where: str) -> dict[str, Kind]:
    """The kind of each label, as the export spells it. One that is left out marks nothing."""
    by_key = _kinds_by_key(how)
    kinds: dict[str, Kind] = {}
    unmapped = set()
    used = dict.fromkeys(shape.label for shape in export.shapes())
    for label in used:
        if name_key(label) in by_key:
            kinds[label] = by_key[name_key(label)]
        else:
            unmapped.add(label)
    known = {*kinds, *unmapped, *export.declared_labels}

    if export.is_masks:
        _check_mask_values(unmapped, where)
    else:
        _check_spelling(how, known, unmapped, where)

    if not how.positive:
        _check_plainly_other(unmapped, how, where)
        for label in _only_target(export, unmapped, where):
            kinds[label] = "positive"
        if export.is_masks:
            _check_not_dark_on_light(kinds, unmapped, where)
    elif unmapped and _keys(known).isdisjoint(_keys(how.positive)):
        fix = ""
        if UNLABELLED in known and export.is_map:
            fix = " Name the property that holds them with --label-field."
        raise InputError(f"--positive: {where} has none of those labels, only {listed(known)}.{fix}")
    else:
        _check_plainly_other(unmapped, how, where)
    return kinds
