"""Joins the masks of an image that has several: one an object, or one a class.

Such masks all paint with the same value, so only their names can tell their classes apart. Where they
do, each mask's paint takes its name as its label.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from jobs.formats.annotations.mask_values import kind_of, value_of
from jobs.formats.annotations.matching import Match
from jobs.formats.annotations.names import brush_file, plain_stem, without_numbers
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import NO_DATA, Export, Patch, Shape, Sheet
from jobs.formats.imagery.paths import folder_key
from jobs.formats.regions import Flags
from services.errors import InputError


def _is_unpainted(shape: Shape) -> bool:
    return value_of(shape.label) == 0


def _check_no_copies(match: Match) -> None:
    """Such as Roboflow's augmented copies of one mask."""
    first_of_name: dict[tuple[str, str], Sheet] = {}
    for sheet in match.sheets:
        name = folder_key(sheet.name), plain_stem(sheet.name)
        first = first_of_name.setdefault(name, sheet)
        if first is not sheet:
            raise InputError(f"{sheet.place}: labels {match.picture.name}, as {first.place} does. Keep one.")


def _check_one_annotation(match: Match) -> None:
    annotators: dict[str, str] = {}
    for sheet in match.sheets:
        if brush := brush_file(sheet.name):
            annotators[brush.annotation] = brush.annotator
    if len(annotators) > 1:
        place = match.sheets[0].place
        authors = ", ".join(annotators.values())
        raise InputError(
            f"{place}: {match.picture.name} has annotations by {authors}. "
            "A review is one person's: keep one, or choose with --annotator."
        )


def _class_in_name(sheet: Sheet, match: Match, by_folder: bool) -> str:
    """`solar`, from Label Studio's name for a region, from `solar/roof.png`, or from `roof_solar_2.png`."""
    if brush := brush_file(sheet.name):
        return brush.label
    if by_folder:
        return folder_key(sheet.name)
    stem = plain_stem(sheet.name)
    stem = stem.replace(match.picture.stem, "", 1)
    return without_numbers(stem) or "mask"


def _has_twin_names(match: Match) -> bool:
    stems = {plain_stem(sheet.name) for sheet in match.sheets}
    return len(stems) < len(match.sheets)


def _names_tell_classes(matches: Sequence[Match], classes: dict[Sheet, str], how: Reading) -> bool:
    """A table in which the user has paired the files says that they belong together, whatever their names."""
    for label in set(classes.values()):
        if how.kind_of(label) and value_of(label) is None:
            return True

    of_brushes = set()
    in_image_folders = set()
    for match in matches:
        of_image = set()
        for sheet in match.sheets:
            label = classes[sheet]
            if brush_file(sheet.name):
                of_brushes.add(label)
            elif not match.is_from_table:
                of_image.add(label)
                if folder_key(sheet.name) == match.picture.stem:
                    in_image_folders.add(label)
        if len(of_image) > 1:
            return True
    return len(of_brushes) > 1 or len(in_image_folders) > 1


def _classes_by_name(matches: Sequence[Match], how: Reading) -> dict[Sheet, str]:
    """Each mask's class, or nothing if the masks' values are their labels."""
    by_folder = any(_has_twin_names(match) for match in matches)
    classes = {}
    for match in matches:
        for sheet in match.sheets:
            classes[sheet] = _class_in_name(sheet, match, by_folder)
    if by_folder or _names_tell_classes(matches, classes, how):
        return classes
    return {}


def _label_paint(sheet: Sheet, label: str, how: Reading) -> None:
    paint = []
    for shape in sheet.shapes:
        is_ignored = shape.label == NO_DATA or how.kind_of(shape.label) == "ignore"
        if not is_ignored and not _is_unpainted(shape):
            paint.append(shape)
    if len(paint) > 1:
        raise InputError(
            f"{sheet.place}: is one of several masks of an image, and has several values itself. If each "
            "folder holds all the labels, as one person's or as SegmentationClass does, name that folder "
            "alone. If the mask's edge is soft, give --mask-threshold 128."
        )
    for shape in paint:
        shape.label = label


@lru_cache(maxsize=1)  # each of an image's blanks asks for it in turn
def _union(patches: tuple[Patch, ...]) -> Flags:
    flags = patches[0].decode()
    for patch in patches[1:]:
        flags = flags | patch.decode()
    return flags


def _left_unpainted(decode: Callable[[], Flags], paint: tuple[Patch, ...]) -> Flags:
    return decode() & ~_union(paint)


def _is_blank(shape: Shape, how: Reading) -> bool:
    """Whether it is what a mask has where its own object is not."""
    if shape.label == NO_DATA:
        return True
    value = value_of(shape.label)
    if value is None:
        return False
    if kind_of(0, how) == "positive":  # dark paint on a light ground
        return kind_of(value, how) in (None, "background")
    return value == 0


def _give_way_to_paint(sheets: Sequence[Sheet], how: Reading) -> None:
    """One mask's blank says nothing of what the others paint."""
    blanks = []
    paint = []
    for sheet in sheets:
        for shape in sheet.shapes:
            if not isinstance(shape, Patch):
                continue
            if _is_blank(shape, how):
                blanks.append(shape)
            else:
                paint.append(shape)
    if paint:
        for blank in blanks:
            blank.decode = partial(_left_unpainted, blank.decode, tuple(paint))


def join_masks(export: Export, matches: Sequence[Match], how: Reading) -> None:
    """Changes the labels of the export's shapes where need be."""
    several = [match for match in matches if len(match.sheets) > 1]
    for match in several:
        _check_no_copies(match)
        _check_one_annotation(match)

    classes = _classes_by_name(matches, how)
    if classes:
        export.declared_labels.update(classes.values())
        for sheet in export.sheets:
            if sheet in classes:
                _label_paint(sheet, classes[sheet], how)
            else:
                sheet.shapes = []  # its image is not in the snapshot, and its values are no labels
    elif several:
        first, second, *_ = several[0].sheets
        export.notices.append(
            f"The masks of each image were joined, such as {first.place} and {second.place}. "
            "If they are of different classes, name the target's with --positive."
        )
    for match in several:
        _give_way_to_paint(match.sheets, how)
