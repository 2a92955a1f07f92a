"""`kit.json`: says what a kit's labels mean, so that its export needs no flag to be read.

The reviewer has the file too, so it holds no crop's id, group or path.
"""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from jobs.formats.annotations.doubts import IGNORE_LABEL
from jobs.formats.annotations.options import Overlap
from jobs.formats.classes import Classes, is_background
from jobs.formats.documents import Document, parse_json, read_document
from jobs.formats.snapshot import Name, name_key
from services.errors import InputError

KIT_FILE = "kit.json"
IMAGES = "images"
LABELS = "labels"  # the folder that receives the reviewer's work
BACKGROUND_LABEL = "background"
UNSCORED = "ignore"  # as the value of --unlabelled

Tool = Literal["label-studio", "cvat", "labelme", "qgis"]

# These colours stay apart with the common kinds of colour blindness.
_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#cc79a7", "#d55e00", "#0072b2", "#882255")
_GREY = "#999999"


class Legend(Document, frozen=True):
    """What the reviewer draws: one target, or classes."""

    target: Name | None = None
    classes: Classes | None = None
    unlabelled: Name  # the label of the pixels that no shape covers, or UNSCORED

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if (self.target is None) == (self.classes is None):
            raise ValueError("needs either a target or classes")
        if self.target and (is_background(self.target) or not self.target.isprintable()):
            raise ValueError(f"{self.target!r} cannot name the target. Say what is to be outlined")
        for name in self.classes or [self.target or ""]:
            if name_key(name) == IGNORE_LABEL:
                raise ValueError(f"{name!r} is the label of what is not scored. Choose another name")
        return self

    @property
    def labels(self) -> list[str]:
        if self.classes:
            return [*self.classes, IGNORE_LABEL]
        return [self.target or "", BACKGROUND_LABEL, IGNORE_LABEL]

    @property
    def colours(self) -> dict[str, str]:
        colours = {}
        for index, label in enumerate(self.labels):
            colours[label] = _COLOURS[index % len(_COLOURS)]
        return colours | {IGNORE_LABEL: _GREY}

    @property
    def overlap(self) -> Overlap:
        """Tools export shapes in an order of their own, so the rule must not depend on it."""
        return "smaller" if self.classes else "background"


class Kit(Document, frozen=True):
    kit_format: Literal[1]
    tool: Tool
    reviewer: Name
    reviewer_type: Literal["ai", "human"]
    legend: Legend
    crops: list[Name] = Field(min_length=1)  # by their names in the kit


def read_kit(folder: Path) -> Kit:
    path = folder / KIT_FILE
    if not path.is_file():
        raise InputError(f"{folder}: has no {KIT_FILE}. Name one reviewer's folder from `export tasks`.")
    data = read_document(path)
    return parse_json(data, Kit, str(path))


def kit_around(source: Path) -> Path | None:
    """The kit that `source` is, or in whose folder of labels it lies."""
    if (source / KIT_FILE).is_file():
        return source
    inner = source.absolute()
    for folder in (inner, *inner.parents):
        if folder.name == LABELS and folder.with_name(KIT_FILE).is_file():
            return folder.parent
    return None
