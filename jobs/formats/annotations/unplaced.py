"""Refuses the shapes that mark nothing, where they were meant to mark the target."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from jobs.formats import ground
from jobs.formats.annotations.doubts import IGNORE_LABEL
from jobs.formats.annotations.frames import MapFrames
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.annotations.shapes import Export, Outline, Sheet, outlines_among
from jobs.formats.snapshot import name_key
from services.errors import InputError

_MOST_AS_FRACTION = 1.5  # a shape may pass the image's edge
_LEAST_IN_METRES = 1000  # no angle is as large, in any unit


def check_traces(export: Export, kinds: Mapping[str, Kind], how: Reading) -> None:
    """A line or a point beside the target's areas is a note or a slip. Without them, it is the label."""
    kinds_by_key = {name_key(label): kind for label, kind in kinds.items()}
    has_target = "positive" in kinds.values()
    for trace in export.traces:
        key = name_key(trace.label)
        kind = how.kind_of(trace.label) or kinds_by_key.get(key)
        if key == IGNORE_LABEL:
            kind = kind or "ignore"
        if trace.is_around_an_area and kind in ("positive", "ignore"):
            raise InputError(
                f"{trace.place}: is labelled {trace.label!r} and goes around an area, but as a line or as "
                "points, which mark nothing. Turn it into a polygon, or remove it."
            )
        is_only_drawn_so = kind == "positive" and key not in kinds_by_key
        may_be_the_target = kind is None and not how.positive and not has_target
        if is_only_drawn_so or may_be_the_target:
            raise InputError(
                f"{trace.place}: {trace.label!r} is drawn only as lines or points, which mark nothing. "
                "Turn outlines into polygons, or give lines and points a width."
            )


def check_in_pixels(export: Export, where: str) -> None:
    """Converters from YOLO may leave fractions of the image, and every shape then lies in one pixel."""
    if export.is_map or export.format == "yolo":
        return
    coordinates: list[float] = []
    for outline in outlines_among(export.shapes()):
        for point in outline.rings[0]:
            coordinates += point
    has_fraction = any(0 < value < 1 for value in coordinates)
    if has_fraction and max(coordinates) <= _MOST_AS_FRACTION:
        fix = "by 100" if export.format == "label-studio" else "by each image's width and height"
        raise InputError(
            f"{where}: all its coordinates look like fractions of the image. Multiply them {fix}."
        )


def _would_touch(outlines: Sequence[Outline], crs: str, frames: MapFrames) -> Outline | None:
    for frame in frames.frames_from(crs):
        for outline in outlines:
            if frame.crops_near(outline):
                return outline
    return None


def _swapped(outline: Outline) -> Outline:
    return replace(outline, rings=[[(y, x) for x, y in outline.rings[0]]])


def _check_in_degrees(outlines: Sequence[Outline], crs: str) -> None:
    for outline in outlines:
        x, y = outline.rings[0][0]
        if max(abs(x), abs(y)) > _LEAST_IN_METRES:
            raise InputError(
                f"{outline.place}: [{x:.10g}, {y:.10g}] is no place in {crs[:80]}, which is in degrees. "
                "Save the file with the CRS that its coordinates are in."
            )


def _check_own_crs(sheet: Sheet, own_crs: str, outlines: Sequence[Outline], frames: MapFrames) -> None:
    try:
        would_touch = _would_touch(outlines, own_crs, frames)
    except InputError:  # so --crs was needed
        return
    if would_touch:
        raise InputError(
            f"{sheet.place}: lies on the snapshot in its own CRS, and not in that of --crs, which applies to "
            "every file. Save each file with its right CRS, and leave --crs out."
        )


def check_truly_outside(sheet: Sheet, outlines: Sequence[Outline], frames: MapFrames) -> None:
    """`outlines` are those of a map that touch no crop. Other files, or other features, may well do."""
    if not outlines or sheet.crs is None:
        return
    if sheet.own_crs and len(outlines) == len(sheet.shapes):
        _check_own_crs(sheet, sheet.own_crs, outlines, frames)
    if not ground.parse_crs(sheet.crs).is_geographic:
        return
    _check_in_degrees(outlines, sheet.crs)
    if len(outlines) == len(sheet.shapes):
        swapped = [_swapped(outline) for outline in outlines]
        if _would_touch(swapped, sheet.crs, frames):
            raise InputError(f"{sheet.place}: seems to give latitude first. Save it with longitude first.")
