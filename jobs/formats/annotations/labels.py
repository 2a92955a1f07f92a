"""Which of an export's labels are the target, the background, and to be ignored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from jobs.formats.annotations.geojson import UNLABELLED
from jobs.formats.annotations.labelme import IGNORE_LABEL
from jobs.formats.annotations.shapes import Export
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from services.errors import InputError

Kind = Literal["positive", "background", "ignore"]


def _listed(labels: Iterable[str]) -> str:
    names = sorted(labels)
    return ", ".join(repr(name[:60]) for name in names[:20]) + (", …" if len(names) > 20 else "")


def _asked_for(asked: Mapping[Kind, Sequence[str]]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for kind, labels in asked.items():
        for label in labels:
            if (other := kinds.setdefault(name_key(label), kind)) != kind:
                raise InputError(f"{label!r} is given to both --{other} and --{kind}. Choose one.")
    return kinds


def _only_target(export: Export, unmapped: set[str], where: str) -> set[str]:
    """With no --positive, the one label that is left over. A mask's 0 is what nobody painted."""
    if export.format == "masks":
        unmapped = unmapped - {"0"}
        is_clear = unmapped <= {"1"}
    else:
        is_clear = len(set(map(name_key, unmapped))) <= 1
    if not is_clear:
        raise InputError(f"{where}: has the labels {_listed(unmapped)}. Name the target's with --positive.")
    return unmapped


def map_labels(export: Export, asked: Mapping[Kind, Sequence[str]], where: str) -> dict[str, Kind]:
    """By the label as the export spells it. One that is left out marks nothing."""
    used = Counter(shape.label for sheet in export.sheets for shape in sheet.shapes)
    by_key: dict[str, Kind] = {IGNORE_LABEL: "ignore", **_asked_for(asked)}
    kinds: dict[str, Kind] = {label: by_key[name_key(label)] for label in used if name_key(label) in by_key}
    unmapped, known = used.keys() - kinds.keys(), {*used, *export.declared_labels}
    if export.format == "masks" and "255" in unmapped:
        raise InputError(
            f"{where}: has the value 255, which is the target in some masks and ignored in others. "
            "Say which, with --positive 255 or --ignore 255."
        )
    for kind, labels in asked.items():
        for label in labels:
            # A label that nobody happened to use is harmless, unless it may be another one mistyped.
            is_absent = name_key(label) not in set(map(name_key, known))
            if is_absent and nearest(label, unmapped) and export.format != "masks":
                raise InputError(f"--{kind} {label}: {where} has no such label.{nearest(label, unmapped)}")
    if not asked["positive"]:
        return kinds | dict.fromkeys(_only_target(export, unmapped, where), "positive")
    if unmapped and not set(map(name_key, asked["positive"])) & set(map(name_key, known)):
        fix = " Name the property that holds them with --label-field." if UNLABELLED in used else ""
        raise InputError(f"--positive: {where} has none of those labels, only {_listed(known)}.{fix}")
    return kinds
