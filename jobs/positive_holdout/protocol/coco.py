"""Checks that the entries of COCO predictions fit the rest of a protocol."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jobs.formats.classes import mask_values
from jobs.inference.spec import DeclaredCoco, Entry


def check_coco_entries(
    models: Mapping[str, Entry], crops: Sequence[str], class_values: Sequence[int] | None
) -> None:
    for role, entry in models.items():
        if not isinstance(entry, DeclaredCoco):
            continue
        appearances: Counter[str] = Counter()
        for image in entry.images:
            appearances.update(image.crops.keys())
        for crop in crops:
            times = appearances[crop]
            if times != 1:
                raise ValueError(
                    f"models.{role}.images has the crop {crop!r} {times} times, and needs it once"
                )

        for value in (entry.uncovered, *entry.categories.values()):
            if value is not None and value not in mask_values(class_values):
                raise ValueError(f"models.{role} has the value {value}, which no pixel of a mask can have")
