"""Decides which class each of an export's labels is. A label that is no class is refused.

A mask's label is its value. Any other label is a class's name, or on a map its value.
`--as-class` and `--ignore` overrule both.
"""

import shlex
from dataclasses import dataclass, field, replace

from jobs.formats.annotations.doubts import IGNORE_LABEL
from jobs.formats.annotations.labels import LABELS_SHOWN
from jobs.formats.annotations.mask_values import is_colour_label, value_of
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.annotations.shapes import NO_DATA, UNLABELLED, Export
from jobs.formats.classes import class_named
from jobs.formats.crops import IGNORED
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from services.errors import InputError, Problems


@dataclass
class ClassLabels:
    """The labels as the export spells them."""

    classes: dict[str, str] = field(default_factory=dict)  # the name of each label's class
    ignored: list[str] = field(default_factory=list)

    def kinds(self) -> dict[str, Kind]:
        """To place a shape, it is enough to know that it marks something."""
        kinds: dict[str, Kind] = dict.fromkeys(self.classes, "positive")
        for label in self.ignored:
            kinds[label] = "ignore"
        return kinds


def with_class_labels(how: Reading, *, of_masks: bool) -> Reading:
    """The readers of each format ask which labels the user has named, and those of the classes are."""
    labels = [*how.as_class, *how.classes]
    if not of_masks:
        return replace(how, positive=labels)
    if how.mask_threshold is None:
        labels += [str(value) for value in how.classes.values()]
    labels = [label for label in labels if how.kind_of(label) != "ignore"]
    # As a target, 0 would mean dark paint on a light ground.
    zeros = [label for label in labels if value_of(label) == 0]
    others = [label for label in labels if label not in zeros]
    return replace(how, positive=others, background=zeros)


def _is_same_label(first: str, second: str) -> bool:
    if name_key(first) == name_key(second):
        return True
    value = value_of(first)
    return value is not None and value == value_of(second)


def _class_of_value(label: str, how: Reading) -> str | None:
    value = value_of(label)
    for name, own_value in how.classes.items():
        if own_value == value:
            return name
    return None


def _class_of(label: str, export: Export, how: Reading) -> str | None:
    for named, its_class in how.as_class.items():
        if _is_same_label(label, named):
            return its_class
    if export.is_masks and label not in export.declared_labels:
        is_by_colour = any(map(is_colour_label, how.as_class))  # then black is a colour, and not the value 0
        return None if is_by_colour else _class_of_value(label, how)
    namesake = class_named(label, how.classes)
    if namesake is None and export.is_map:
        return _class_of_value(label, how)
    return namesake


def _is_unscored_by_custom(label: str, export: Export) -> bool:
    if label in (NO_DATA, IGNORE_LABEL):
        return True
    return export.is_masks and value_of(label) == IGNORED


def _is_unpainted(label: str, export: Export) -> bool:
    """Where each class has a mask of its own, named after it, a 0 only says that the class is not there."""
    return export.is_masks and bool(export.declared_labels) and value_of(label) == 0


def _no_such_class(label: str, place: str, export: Export, how: Reading) -> InputError:
    if label == UNLABELLED and export.is_map:
        fix = "Name the property that holds the classes with --label-field, or give"
        return InputError(f"{place}: has no label. {fix} --as-class '{UNLABELLED}=NAME'.")

    label = label[:100]
    value = value_of(label)
    if export.is_masks and value is not None:
        fault = f"has the value {label}, which no class has."
        new_class = f"NAME={label}" if 0 <= value < IGNORED and value not in how.classes.values() else None
    else:
        fault = f"has the label {label!r}, which is no class.{nearest(label, how.classes)}"
        new_class = f"{label}=VALUE"
    as_class = shlex.quote(f"{label}=NAME")
    ignore = shlex.quote(label)
    choices = f"--as-class={as_class} if it belongs to a class, or --ignore={ignore} not to score it"
    if new_class:
        choices = f"--class {shlex.quote(new_class)} if it is a class of its own, {choices}"
    return InputError(f"{place}: {fault} Give {choices}.")


def map_class_labels(export: Export, how: Reading) -> ClassLabels:
    first_places: dict[str, str] = {}
    for shape in export.shapes():
        first_places.setdefault(shape.label, shape.place)

    found = ClassLabels()
    unknown = []
    for label in first_places:
        if _is_unpainted(label, export):
            continue
        name = _class_of(label, export, how)
        if any(_is_same_label(label, ignored) for ignored in how.ignore):
            found.ignored.append(label)
        elif name is not None:
            found.classes[label] = name
        elif _is_unscored_by_custom(label, export):
            found.ignored.append(label)
        else:
            unknown.append(label)

    problems = Problems()
    for label in unknown[:LABELS_SHOWN]:
        problems.add(_no_such_class(label, first_places[label], export, how))
    problems.raise_any()
    return found
