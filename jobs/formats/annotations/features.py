"""Gives the features of a map their labels, from the property that holds them.

Features with no label are all taken for the target. That would merge two classes that stand under a
property of another name, so any property that looks like a class is refused until the user has spoken.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobs.formats import ground
from jobs.formats.annotations.authors import author_in, check_one_author
from jobs.formats.annotations.class_properties import CLASS_NAMES, looks_like_classes
from jobs.formats.annotations.coco_holes import with_holes
from jobs.formats.annotations.doubts import ticked, with_doubt
from jobs.formats.annotations.labels import listed
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import LINES, UNLABELLED, Export, Outline, Ring, Sheet, Trace
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from services.errors import InputError

LABEL_PROPERTIES = ("label", "class", "category")
Row = Mapping[str, str]  # a feature's properties, as text

_NAMES_NO_CLASS = (UNLABELLED, "polygon", "shape", "region", "object", "annotation", "feature", "default")


@dataclass(frozen=True)
class Feature:
    place: str
    properties: Mapping[str, object]
    polygons: Sequence[Sequence[Ring]]  # none, for a line or a point
    is_circle: bool = False  # a point with a radius, as a web map saves a circle
    is_loop: bool = False  # a line that ends where it began


@dataclass
class Layer:
    name: str  # its file's name in the export, without the suffix
    place: str
    crs: str
    features: list[Feature] = field(default_factory=list)
    unplaced: list[Feature] = field(default_factory=list)  # a GIS file's rows that have no geometry
    skipped: Counter[str] = field(default_factory=Counter)
    default_label: str = UNLABELLED
    own_crs: str | None = None  # the file's own, where --crs took its place


def checked_crs(crs: str, where: str) -> str:
    try:
        ground.to_degrees(crs)
    except InputError as error:
        raise InputError(f"{where}, crs: {error} Give the right one with --crs.") from None
    return crs


def _as_label(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # a GIS writes a class number as 1.0
        return str(int(value))
    if value is None or value == "":
        return UNLABELLED
    return str(value)


def _texts(feature: Feature) -> dict[str, str]:
    """Each property that has a value, by its name in lower case. One inside another is `outer.inner`."""
    texts = {}
    for name, value in feature.properties.items():
        texts[name.casefold()] = _as_label(value)
        if isinstance(value, dict):
            for inner, inner_value in value.items():
                texts[f"{name}.{inner}".casefold()] = _as_label(inner_value)
    return texts


def _label_property(features: Sequence[Feature], asked: str | None, where: str) -> str:
    """Empty, if there is none."""
    present: dict[str, str] = {}
    for feature in features:
        present |= _texts(feature)
    if asked is None:
        for name in LABEL_PROPERTIES:
            if name in present:
                return name
        return ""
    if asked.casefold() not in present:
        names = ", ".join(present)
        hint = nearest(asked, present) or f" They have: {names[:200]}."
        raise InputError(f"{where}: no feature has the property {asked!r}.{hint}")
    return asked.casefold()


def _values_by_property(rows: Sequence[Row]) -> dict[str, Counter[str]]:
    columns: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name, value in row.items():
            if not value.startswith("{"):  # a table's inner properties stand for it
                columns[name][value] += 1
    for values in columns.values():
        absent = len(rows) - values.total()
        if absent:
            values[UNLABELLED] += absent
    return columns


def _rival_property(
    rows: Sequence[Row], *, by_name_alone: bool, are_of_several_files: bool
) -> tuple[str, list[str]] | None:
    """A property that may tell classes apart, with its values."""
    columns = _values_by_property(rows)
    candidates = [name for name in columns if CLASS_NAMES.search(name)]
    if not by_name_alone:
        candidates += columns
    for name in candidates:
        values = columns[name]
        if name == "id" and are_of_several_files:  # each of which counts from 1
            continue
        if looks_like_classes(name, values):
            return name, sorted(values)
    return None


def _property_with_label(rows: Sequence[Row], label: str) -> tuple[str, list[str]] | None:
    """One that calls only some features by the label that they all have, and the rest by other names."""
    for name, values in _values_by_property(rows).items():
        given = {name_key(value) for value in values if value != UNLABELLED}
        is_repeated_there = name_key(label) in given and not label.isdigit()
        if is_repeated_there and len(given) > 1 and looks_like_classes(name, values):
            return name, sorted(values)
    return None


def _notices_of_one_class(areas: Sequence[Feature], chosen: str, how: Reading, files: int) -> list[str]:
    """Beside a real label, such as `building`, a `type` may be a mere detail. So it is not refused."""
    rows = [_texts(feature) for feature in areas]
    labels = {row.get(chosen, UNLABELLED) for row in rows}
    if how.label_field or len(labels) != 1 or UNLABELLED in labels:
        return []
    rival = _rival_property(rows, by_name_alone=False, are_of_several_files=files > 1)
    if rival is None:
        return []
    name, values = rival
    return [
        f"Every feature has the label {listed(sorted(labels))}, so all were read as one class. But the "
        f"property {name!r} has the values {listed(values)}. If those are classes, give --label-field "
        f"{shlex.quote(name)} and name the target's with --positive."
    ]


def _check_one_class(rows: Sequence[Row], label: str, chosen: str, files: int, where: str) -> None:
    """Every feature has the same `label`, so all are about to become the target."""
    rival = _rival_property(
        rows, by_name_alone=name_key(label) not in _NAMES_NO_CLASS, are_of_several_files=files > 1
    )
    if rival is None:
        rival = _property_with_label(rows, label)
    if rival is None:
        return
    name, values = rival
    shown = listed(values)
    as_one = f"--label-field {chosen}"
    if label == UNLABELLED:
        as_one = f"--positive '{UNLABELLED}'"
    raise InputError(
        f"{where}: the property {name!r} has the values {shown}, which may be classes. If so, give "
        f"--label-field {shlex.quote(name)} and name the target's with --positive. If every feature is the "
        f"target, give {as_one}."
    )


def _check_no_stray_label(feature: Feature, row: Row, chosen: str, labels: set[str]) -> None:
    """Files that were merged may keep their classes under different names."""
    for name, value in row.items():
        if name == chosen or value.isdigit():  # a number may be anything
            continue
        if name_key(value) in labels:
            raise InputError(
                f"{feature.place}: has no {chosen!r}, but has {value[:40]!r} under {name[:40]!r}. Put every "
                f"class under one property, or give '{UNLABELLED}' to --positive, --background or --ignore."
            )


def _check_labels(areas: Sequence[Feature], chosen: str, how: Reading, files: int, where: str) -> None:
    if how.kind_of(UNLABELLED):
        return
    rows = [_texts(feature) for feature in areas]
    labels = {row.get(chosen, UNLABELLED) for row in rows}
    has_spoken = how.label_field or how.positive
    if len(labels) == 1 and not has_spoken:
        (label,) = labels
        _check_one_class(rows, label, chosen, files, where)
    if not chosen or UNLABELLED not in labels:
        return

    labels.remove(UNLABELLED)
    labels.update(how.positive)
    known = {name_key(label) for label in labels}
    for feature, row in zip(areas, rows, strict=True):
        if row.get(chosen, UNLABELLED) == UNLABELLED:
            _check_no_stray_label(feature, row, chosen, known)


def _check_no_circles(layers: Sequence[Layer], chosen: str, how: Reading) -> None:
    """The radius is in metres in some tools and in screen pixels in others, so it cannot be drawn."""
    circles = []
    of_areas = set()
    for layer in layers:
        for feature in layer.features:
            if feature.is_circle:
                circles.append((feature, _label_of(feature, layer, chosen)))
            elif feature.polygons:
                of_areas.add(_label_of(feature, layer, chosen))

    for feature, label in circles:
        may_be_target = not how.positive and (label in of_areas or not of_areas)
        kind = how.kind_of(label)
        if kind in ("positive", "ignore") or (kind is None and may_be_target):
            raise InputError(
                f"{feature.place}: is a circle that was saved as a point with a radius, and would mark "
                "nothing. Turn it into a polygon, as a GIS's Buffer does, or remove it."
            )


def _label_of(feature: Feature, layer: Layer, chosen: str) -> str:
    label = _texts(feature).get(chosen, UNLABELLED)
    return layer.default_label if label == UNLABELLED else label


def _with_its_doubt(label: str, feature: Feature, chosen: str, how: Reading) -> str:
    if how.marks_nothing(label) or how.kind_of(label) == "ignore":
        return label
    others = _texts(feature)
    others.pop(chosen, None)
    return with_doubt(label, ticked(others))


def _outlines(feature: Feature, label: str, part_of: str, how: Reading) -> list[Outline]:
    """A Shapefile's hole that is wound the wrong way arrives as one more part, within the others."""
    parts = [Outline(label, feature.place, rings, part_of=part_of) for rings in feature.polygons if rings]
    if how.marks_nothing(label):
        return parts
    outlines, _ = with_holes(parts, None, how.nested, may_ask=True)
    return outlines


def _add_sheet(export: Export, layer: Layer, chosen: str, how: Reading) -> None:
    sheet = Sheet([layer.name], layer.place, crs=layer.crs, own_crs=layer.own_crs)
    authors: dict[Outline, str] = {}
    for number, feature in enumerate(layer.features):
        label = _label_of(feature, layer, chosen)
        if feature.polygons:
            label = _with_its_doubt(label, feature, chosen, how)
            outlines = _outlines(feature, label, f"feature {number}", how)
            sheet.shapes += outlines
            if author := author_in(_texts(feature)):
                authors |= dict.fromkeys(outlines, author)
        else:
            # A loop with no label may be the edge of the survey.
            export.traces.append(Trace(label, feature.place, feature.is_loop and label != UNLABELLED))
    check_one_author(authors)
    export.sheets.append(sheet)


def export_of(layers: Sequence[Layer], format: str, how: Reading, where: str) -> Export:
    features = []
    for layer in layers:
        features += layer.features
    chosen = _label_property(features, how.label_field, where)
    areas = [feature for feature in features if feature.polygons]
    _check_labels(areas, chosen, how, len(layers), where)
    _check_no_circles(layers, chosen, how)

    export = Export(format, notices=_notices_of_one_class(areas, chosen, how, len(layers)))
    for layer in layers:
        _add_sheet(export, layer, chosen, how)
        export.skipped += layer.skipped
    if export.skipped[LINES] and not areas:
        raise InputError(
            f"{where}: has lines and no polygon, so it would mark nothing. "
            "Turn outlines into polygons, or give centre lines a width."
        )
    return export
