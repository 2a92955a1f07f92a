"""Reads a folder of masks. A label is a stored value, a palette's index, or a colour as `#rrggbb`."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from jobs.formats.annotations.blur import check_sharp, solid_values, threshold_advice
from jobs.formats.annotations.mask_palettes import Palettes
from jobs.formats.annotations.mask_pixels import Mask, read_mask
from jobs.formats.annotations.mask_values import WHITE, as_flag, kind_of, label_of, pixels_with
from jobs.formats.annotations.names import brush_file
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import NO_DATA, Export, Patch, Sheet
from jobs.formats.imagery.grids import stated_grid
from jobs.formats.regions import Flags
from services.errors import InputError, Problems

MAX_VALUES = 4096

_Read = Callable[[Path], Mask]


def _pixels_of_value(read: _Read, path: Path, value: float) -> Flags:
    mask = read(path)
    return pixels_with(mask.values, value) & ~mask.no_data


def _pixels_without_data(read: _Read, path: Path) -> Flags:
    return read(path).no_data


def _is_fraction(value: float) -> bool:
    return math.isfinite(value) and value != int(value)


def _present_values(mask: Mask, where: str) -> list[float]:
    with_data = mask.values[~mask.no_data]
    present: list[float] = np.unique(with_data).tolist()
    if len(present) > MAX_VALUES or any(map(_is_fraction, present)):
        raise InputError(
            f"{where}: holds fractions or over {MAX_VALUES:,} values, which are no classes. "
            f"{threshold_advice(present)}"
        )
    return present


class _Survey:
    """What all the masks hold between them, for the checks that no one file can answer."""

    def __init__(self, how: Reading) -> None:
        self._how = how
        self._files_by_values: dict[frozenset[float], str] = {}  # the first file with these values beside 0
        self._nodata_tags: dict[float, str] = {}
        self._palettes = Palettes(how)
        self._has_area_of_ones = False  # beside white

    def add(self, mask: Mask, present: list[float], where: str) -> None:
        self._files_by_values.setdefault(frozenset(present) - {0}, where)
        if 1 in present and WHITE in present and not self._has_area_of_ones:
            self._has_area_of_ones = 1 in solid_values(mask.values)
        if mask.nodata_tag is not None and mask.no_data.any():
            self._nodata_tags.setdefault(mask.nodata_tag, where)
        if mask.colours:
            self._palettes.add(mask.colours, where)
        else:
            self._palettes.add_grey(present, where)

    def check(self, where: str) -> None:
        self._palettes.check()
        self._check_one_scale()
        if any(self._files_by_values):
            return
        for tag, file in self._nodata_tags.items():
            if tag > 0 and not kind_of(tag, self._how):
                value = as_flag(tag)
                raise InputError(
                    f"{file}: {value} is tagged as nodata, and is the only value beside 0. "
                    f"Say what it is, with --positive {value} or --ignore {value} or --background {value}."
                )
        if self._how.mask_threshold is not None:
            raise InputError(
                f"--mask-threshold {self._how.mask_threshold:g}: no pixel of {where} reaches it."
            )

    def _check_one_scale(self) -> None:
        """A mask of 0 and 1 among masks of 0 and 255 would lose its whole target, and a stray 1 a part."""
        of_ones = self._files_by_values.get(frozenset([1]))
        of_white = self._files_by_values.get(frozenset([WHITE]))
        white_is_target = kind_of(WHITE, self._how) == "positive"
        if not white_is_target or kind_of(1, self._how):
            return
        fix = "Say what 1 is, with --positive 1, --background 1 or --ignore 1."
        if of_ones and of_white:
            raise InputError(f"{of_ones}: has the values 0 and 1, and {of_white} has 0 and 255. {fix}")

        # A 1 that fills an area, or is the first of several numbers, is a class and no stray.
        of_both = self._files_by_values.get(frozenset([1, WHITE]))
        is_a_class = self._has_area_of_ones or any(2 in values for values in self._files_by_values)
        if of_both and not is_a_class:
            raise InputError(f"{of_both}: has stray pixels of 1 beside 255, which may be target. {fix}")


def _sheet(path: Path, name: str, read: _Read, how: Reading, survey: _Survey) -> Sheet:
    where = str(path)
    mask = read(path)
    present = _present_values(mask, where)
    check_sharp(mask.values, present, how, where)
    survey.add(mask, present, where)

    height, width = mask.values.shape
    sheet = Sheet([name], where, (width, height), grid=stated_grid(path))
    for value in present:
        label = label_of(value, how)
        decode = partial(_pixels_of_value, read, path, value)
        sheet.shapes.append(Patch(label, where, decode, part_of=where, may_hold_several=True))
    if mask.no_data.any():
        decode = partial(_pixels_without_data, read, path)
        sheet.shapes.append(Patch(NO_DATA, where, decode))
    return sheet


def _is_another_persons(name: str, annotator: str | None) -> bool:
    brush = brush_file(name)
    if brush is None or annotator is None:
        return False
    return brush.annotator != annotator.casefold()


def read_masks(files: dict[Path, str], how: Reading, where: str) -> Export:
    """`files` gives each mask's name in the export."""
    read = lru_cache(maxsize=1)(partial(read_mask, how=how))
    export = Export("masks")
    survey = _Survey(how)
    problems = Problems()
    for path, name in files.items():
        if _is_another_persons(name, how.annotator):
            continue
        with problems.collect():
            export.sheets.append(_sheet(path, name, read, how, survey))
    problems.raise_any()
    if export.sheets:
        survey.check(where)
    return export
