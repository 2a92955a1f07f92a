"""What the user has said about an export: what its labels mean, and how to read its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from jobs.formats.snapshot import name_key

Kind = Literal["positive", "background", "ignore"]
Alpha = Literal["paint", "background", "ignore", "drop"]
Boxes = Literal["fill", "skip", "ignore"]
Nested = Literal["hole", "fill"]
Overlap = Literal["refuse", "positive", "background", "order", "smaller", "ignore"]

KINDS: tuple[Kind, ...] = ("positive", "background", "ignore")


@dataclass(frozen=True)
class Reading:
    """Each field is the flag of `import review` that has its name."""

    positive: Sequence[str] = ()
    background: Sequence[str] = ()
    ignore: Sequence[str] = ()
    classes: Mapping[str, int] = field(default_factory=dict)  # --class
    as_class: Mapping[str, str] = field(default_factory=dict)
    unlabelled: str | None = None
    label_field: str | None = None
    layers: Sequence[str] = ()
    crs: str | None = None
    annotator: str | None = None
    image_fields: Mapping[str, str] = field(default_factory=dict)
    mask_threshold: float | None = None
    alpha: Alpha | None = None
    boxes: Boxes | None = None
    nested: Nested | None = None
    repair: bool = False

    def named_labels(self) -> list[tuple[str, Kind]]:
        """Each label that the user named, as they spelled it, with the kind that they gave it."""
        named = []
        for kind in KINDS:
            for label in getattr(self, kind):
                named.append((label, kind))
        return named

    def kind_of(self, label: str) -> Kind | None:
        for named, kind in self.named_labels():
            if name_key(named) == name_key(label):
                return kind
        return None

    def marks_nothing(self, label: str) -> bool:
        """Whether the user named the target, and left this label out. Nobody is asked about such shapes."""
        return bool(self.positive) and self.kind_of(label) is None
