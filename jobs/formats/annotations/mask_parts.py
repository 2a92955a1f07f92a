"""Joins the masks of an image that has several: one an object, or one a class.

Such masks all paint with the same value, so only their names can tell their classes apart. Where they
do, each mask's paint takes its name as its label.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from jobs.formats.annotations.mask_pixels import value_of
from jobs.formats.annotations.matching import Match
from jobs.formats.annotations.names import brush_file, plain_stem, without_numbers
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import NO_DATA, Export, Patch, Shape, Sheet
from jobs.formats.imagery.paths import path_key
from jobs.formats.regions import Flags
from services.errors import InputError


def _is_unpainted(shape: Shape) -> bool:
    return value_of(shape.label) == 0


def _folder_of(sheet: Sheet) -> str:
    return "".join(path_key(sheet.names[0])[-2:-1])


def _check_one_reviewer(match: Match) -> None:
    first_of_stem: dict[tuple[str, str], Sheet] = {}
    annotations: dict[str, str] = {}
    for sheet in match.sheets:
        first = first_of_stem.setdefault((_folder_of(sheet), plain_stem(sheet.names[0])), sheet)
        if first is not sheet:
            raise InputError(f"{sheet.place}: labels {match.picture.name}, as {first.place} does. Keep one.")
        if brush := brush_file(sheet.names[0]):
            annotations[brush.annotation] = brush.annotator
    if len(annotations) > 1:
        raise InputError(
            f"{match.sheets[0].place}: {match.picture.name} has annotations by "
            f"{', '.join(annotations.values())}. A review is one person's: keep one, or choose with "
            "--annotator."
        )


def _class_in_name(sheet: Sheet, match: Match, by_folder: bool) -> str:
    """`solar`, from Label Studio's name for a region, from `solar/roof.png`, or from `roof_solar_2.png`."""
    if brush := brush_file(sheet.names[0]):
        return brush.label
    if by_folder:
        return _folder_of(sheet)
    stem = plain_stem(sheet.names[0])
    stem = stem.replace(path_key(match.picture.name)[-1], "", 1)
    return without_numbers(stem) or "mask"


def _has_twin_names(match: Match) -> bool:
    stems = {plain_stem(sheet.names[0]) for sheet in match.sheets}
    return len(stems) < len(match.sheets)


def _classes_by_name(matches: Sequence[Match], how: Reading, export: Export) -> dict[Sheet, str]:
    """Each mask's class, or nothing if the masks' values are their labels."""
    by_folder = any(_has_twin_names(match) for match in matches)
    classes = {}
    are_needed = by_folder
    for match in matches:
        own = {sheet: _class_in_name(sheet, match, by_folder) for sheet in match.sheets}
        classes |= own
        differ = len(set(own.values())) > 1
        is_in_own_folder = any(_folder_of(sheet) == path_key(match.picture.name)[-1] for sheet in own)
        if differ and not match.is_from_table:
            are_needed = True
        if is_in_own_folder and not match.is_from_table and len(set(classes.values())) > 1:
            are_needed = True

    brushes = {label for sheet, label in classes.items() if brush_file(sheet.names[0])}
    is_named = any(how.kind_of(label) and value_of(label) is None for label in set(classes.values()))
    if are_needed or is_named or len(brushes) > 1:
        return classes
    if several := [match for match in matches if len(match.sheets) > 1]:
        first, second = several[0].sheets[:2]
        export.notices.append(
            f"The masks of each image were joined, such as {first.place} and {second.place}. "
            "If they are of different classes, name the target's with --positive."
        )
    return {}


def _label_paint(sheet: Sheet, label: str, how: Reading) -> None:
    paint = []
    for shape in sheet.shapes:
        is_ignored = shape.label == NO_DATA or how.kind_of(shape.label) == "ignore"
        if not is_ignored and not _is_unpainted(shape):
            paint.append(shape)
    if len(paint) > 1:
        raise InputError(
            f"{sheet.place}: is one of several masks of an image, and has several values itself. If the "
            "masks are different people's, name one person's folder. If its edge is soft, give "
            "--mask-threshold 128."
        )
    for shape in paint:
        shape.label = label


def _unpainted_in_all(patches: Sequence[Patch]) -> Flags:
    flags = patches[0].decode()
    for patch in patches[1:]:
        flags = np.logical_and(flags, patch.decode())
    return flags


def _join_unpainted(sheets: Sequence[Sheet]) -> None:
    """One mask's 0 says nothing of what the others paint."""
    unpainted = []
    for sheet in sheets:
        unpainted += [shape for shape in sheet.shapes if isinstance(shape, Patch) and _is_unpainted(shape)]
        sheet.shapes = [shape for shape in sheet.shapes if not _is_unpainted(shape)]
    if len(unpainted) == len(sheets):
        first = unpainted[0]
        sheets[0].shapes.append(Patch(first.label, first.place, partial(_unpainted_in_all, unpainted)))


def join_masks(export: Export, matches: Sequence[Match], how: Reading) -> None:
    """Changes the labels of the export's shapes where need be."""
    for match in matches:
        _check_one_reviewer(match)
    classes = _classes_by_name(matches, how, export)
    if classes:
        export.declared_labels |= set(classes.values())
        for sheet in export.sheets:
            if sheet in classes:
                _label_paint(sheet, classes[sheet], how)
            else:
                sheet.shapes = []  # its image is not in the snapshot, and its values are no labels
    for match in matches:
        if len(match.sheets) > 1:
            _join_unpainted(match.sheets)
