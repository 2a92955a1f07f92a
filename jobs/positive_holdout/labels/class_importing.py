"""Makes the samples of a review with classes, and settles the pixels that no shape covers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from jobs.formats.annotations.class_labels import ClassLabels, map_class_labels
from jobs.formats.annotations.class_layering import ClassLayering, ClassLayers
from jobs.formats.annotations.marking import Marking
from jobs.formats.annotations.options import Overlap, Reading
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.shapes import Export
from jobs.formats.classes import class_named, is_background
from jobs.formats.documents import nearest
from jobs.formats.kits.description import UNSCORED
from jobs.formats.snapshot import Record, name_key
from jobs.positive_holdout.labels.imported_pixels import pixels_with_data, region_of
from jobs.positive_holdout.labels.instances import region_with_instances
from jobs.positive_holdout.labels.schemas import ExactSample
from services.errors import InputError, Problems


@dataclass
class ClassImport:
    """The counts leave out pixels on which the image has no data."""

    classes: Mapping[str, int]
    labels: ClassLabels
    samples: dict[str, ExactSample] = field(default_factory=dict)  # by crop
    pixels: Counter[str] = field(default_factory=Counter)  # by class
    lost_pixels: Counter[str] = field(default_factory=Counter)  # by class, to another that overlaps it
    unlabelled_pixels: int = 0
    unlabelled_class: str | None = None  # None if they are unscored


def import_classes(
    export: Export, marking: Marking, records: Sequence[Record], how: Reading, overlap: Overlap, where: str
) -> ClassImport:
    _check_paint_flags(export, how)
    labels = map_class_labels(export, how)
    found = ClassImport(how.classes, labels, unlabelled_class=_unlabelled_class(how, labels))
    layering = ClassLayering(labels.classes, overlap, where)

    problems = Problems()
    for record in records:
        with problems.collect():
            marks = marking.placer.marks.get(record.id, [])
            layers = layering.flatten(marks, record.size, record.id)
            _add_crop(found, record, layers, marks)
    problems.raise_any()
    found.lost_pixels = layering.lost

    is_settled = how.unlabelled or found.unlabelled_class
    if found.unlabelled_pixels and not is_settled:
        raise InputError(
            f"{where}: gives no class to {found.unlabelled_pixels:,} pixels. If they are a class, such as "
            f"the background, give --unlabelled NAME. If nobody labelled them, give --unlabelled {UNSCORED}."
        )
    return found


def _check_paint_flags(export: Export, how: Reading) -> None:
    """Both flags make one paint of all values, which would join the classes of a mask that has several."""
    makes_paint = how.mask_threshold is not None or how.alpha == "paint"
    has_a_mask_a_class = bool(export.declared_labels)
    if makes_paint and len(how.classes) > 2 and not has_a_mask_a_class:
        raise InputError(
            "--mask-threshold and --alpha paint cannot tell the classes of one mask apart. Save it without "
            "loss or smoothing, or save one mask for each class, named after it."
        )


def _unlabelled_class(how: Reading, labels: ClassLabels) -> str | None:
    """Without the flag, it is a class called background that nobody drew, since it can be nothing else."""
    if how.unlabelled is None:
        backgrounds = [name for name in how.classes if is_background(name)]
        if len(backgrounds) == 1 and backgrounds[0] not in labels.classes.values():
            return backgrounds[0]
        return None

    name = class_named(how.unlabelled, how.classes)
    means_unscored = name_key(how.unlabelled) == UNSCORED
    if name and means_unscored:
        raise InputError(
            f"--unlabelled {how.unlabelled}: may mean that class, or no class. Rename the class."
        )
    if not name and not means_unscored:
        hint = nearest(how.unlabelled, how.classes)
        raise InputError(f"--unlabelled {how.unlabelled}: is neither a --class nor `{UNSCORED}`.{hint}")
    return name


def _marks_of_class(name: str, marks: Sequence[Mark], labels: ClassLabels) -> list[Mark]:
    of_classes = [mark for mark in marks if mark.kind == "positive"]
    return [mark for mark in of_classes if labels.classes[mark.shape.label] == name]


def _add_crop(found: ClassImport, record: Record, layers: ClassLayers, marks: Sequence[Mark]) -> None:
    has_data = pixels_with_data(record)
    unlabelled = layers.unlabelled() & has_data
    found.unlabelled_pixels += int(np.count_nonzero(unlabelled))
    if found.unlabelled_class and unlabelled.any():
        layers.add(found.unlabelled_class, unlabelled)

    is_scored = has_data & ~layers.ignore.pixels
    regions = {}
    for name in found.classes:
        if area := layers.classes.get(name):
            own_marks = _marks_of_class(name, marks, found.labels)
            regions[name] = region_with_instances(area, own_marks, record.size)
            found.pixels[name] += int(np.count_nonzero(area.pixels & is_scored))
    found.samples[record.id] = ExactSample(
        id=record.id,
        image_sha256=record.image_sha256,
        full_image_inspected=True,
        decision="approve-positive",
        classes=regions,
        ignore=region_of(layers.ignore),
    )
