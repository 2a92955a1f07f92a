"""A protocol's `objects`: how whole objects are matched and counted."""

from collections.abc import Mapping

from pydantic import Field

from jobs.formats.documents import Document, nearest
from jobs.formats.regions import Whole


class ObjectRules(Document, frozen=True):
    match_iou: float = Field(default=0.5, ge=0, lt=1)  # a match needs more than this
    minimum_pixels: Whole = Field(default=0, ge=0)  # a smaller object is left out, labelled or predicted
    classes: list[str] | None = Field(default=None, min_length=1, exclude_if=lambda names: names is None)

    def check_classes(self, registered: Mapping[str, int] | None) -> None:
        if registered and self.classes is None:
            raise ValueError("objects.classes must list the classes whose objects are counted")
        names = self.classes or []
        for name in names:
            if name not in (registered or {}):
                hint = nearest(name, registered or {})
                raise ValueError(f"objects.classes has {name[:100]!r}, which classes lacks.{hint}")
            if names.count(name) > 1:
                raise ValueError(f"objects.classes lists {name!r} twice")
