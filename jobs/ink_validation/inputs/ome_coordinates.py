"""Refuses an OME-Zarr image whose own coordinates put it elsewhere than its labels, unless that is declared.

The coordinates never move a map, because many writers leave them at their defaults.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from jobs.formats.maps import is_zarr, open_map
from jobs.formats.maps.zarr_files import Axis
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems

TOLERANCE_PIXELS = 0.5


@dataclass(frozen=True)
class Ruler:
    """One axis of an image, in its own unit."""

    pixel_size: float
    first_centre: float
    unit: str | None
    pixels: int

    def on(self, labels: "Ruler") -> tuple[float, float]:
        """The scale, and the offset of this image's edge from the labels', in their pixels."""
        scale = self.pixel_size / labels.pixel_size
        between_centres = (self.first_centre - labels.first_centre) / labels.pixel_size
        return scale, between_centres + (1 - scale) / 2


def check_coordinates(inputs: LocalInputs, labels: str, names: Iterable[str]) -> None:
    of_labels = _rulers(inputs, labels)
    if of_labels is None:
        return
    problems = Problems()
    for name in names:
        own = _rulers(inputs, name)
        if own is None or [each.unit for each in own] != [each.unit for each in of_labels]:
            continue
        if all(map(_agree, own, of_labels)):
            continue
        (scale, row), (_, column) = map(Ruler.on, own, of_labels)
        message = (
            f"{inputs.where(name)}: its OME-Zarr coordinates put it at a scale of {scale:g} and an offset of "
            f"{row:g},{column:g} on {inputs.where(labels)}. If that is right for a map of scores, declare it "
            "with --map-scale and --map-offset. If the coordinates are left over, pass --ignore-georeference."
        )
        problems.add(InputError(message))
    problems.raise_any()


def _agree(own: Ruler, labels: Ruler) -> bool:
    scale, offset = own.on(labels)
    at_far_edge = offset + (scale - 1) * own.pixels
    return max(abs(offset), abs(at_far_edge)) < TOLERANCE_PIXELS


def _rulers(inputs: LocalInputs, name: str) -> list[Ruler] | None:
    """Down and across. None for a map that is no OME-Zarr image, or that states no coordinates."""
    path = inputs.location(name)
    if not is_zarr(path):
        return None
    from jobs.formats.maps.zarr_map import ZarrMap  # zarr-python is slow to load

    with open_map(path, inputs.where(name)) as opened:
        if not isinstance(opened, ZarrMap) or opened.pyramid is None:
            return None
    pyramid = opened.pyramid
    steps = [*pyramid.datasets[0].transformations, *pyramid.transformations]

    rulers = []
    for axis, pixels in zip(opened.axes, opened.shape, strict=True):
        size = 1.0
        centre = 0.0
        for step in steps:
            if axis < len(step.scale):
                size *= step.scale[axis]
                centre *= step.scale[axis]
            if axis < len(step.translation):
                centre += step.translation[axis]
        described = pyramid.axes[axis] if axis < len(pyramid.axes) else None
        unit = described.unit if isinstance(described, Axis) else None
        rulers.append(Ruler(size, centre, unit, pixels))
    if not steps or not all(each.pixel_size for each in rulers):
        return None
    return rulers
