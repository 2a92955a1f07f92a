"""Tells two people's masks of an image from the masks of its several objects.

Both may be named `roof_mask_1.png` and `roof_mask_2.png`. Objects lie side by side, and two people paint
the same ones, a little differently.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from jobs.formats.annotations.matching import Match
from jobs.formats.annotations.names import brush_file
from jobs.formats.annotations.options import Kind
from jobs.formats.annotations.shapes import SECOND_VERSION_IOU, Patch
from services.errors import InputError


def check_one_persons_masks(match: Match, kinds: Mapping[str, Kind]) -> None:
    if match.is_from_table:  # the user has said that they belong together
        return
    alike: dict[object, list[Patch]] = {}
    for sheet in match.sheets:
        if brush_file(sheet.name):  # its name says whose it is
            continue
        for shape in sheet.shapes:
            if isinstance(shape, Patch) and kinds.get(shape.label) == "positive":
                alike.setdefault((shape.label, sheet.size), []).append(shape)
    for patches in alike.values():
        if len(patches) > 1:
            _check_side_by_side(patches, match.picture.name)


def _check_side_by_side(patches: Sequence[Patch], image: str) -> None:
    """Each pixel remembers its latest painter, so that no mask is decoded twice."""
    painter = np.full(patches[0].decode().shape, -1)
    sizes: list[int] = []
    for number, patch in enumerate(patches):
        pixels = patch.decode()
        size = int(np.count_nonzero(pixels))
        earlier, counts = np.unique(painter[pixels & (painter >= 0)], return_counts=True)
        for other, in_both in zip(earlier, counts, strict=True):
            in_either = size + sizes[other] - in_both
            if SECOND_VERSION_IOU * in_either <= in_both < in_either:
                raise InputError(
                    f"{patch.place}: paints the target on {image} much as {patches[other].place} does, but "
                    "not alike. A review is one person's: give each person's masks a folder, and import "
                    "each. If they are one person's overlapping objects, pair them with --match."
                )
        painter[pixels] = number
        sizes.append(size)
