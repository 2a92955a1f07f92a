"""Finds nodata that only a file beside a map marks: GDAL's `.aux.xml` and `.msk`.

A bundle holds no sidecar, and no shard opens one. So they are looked at once, at submission. A value in
`.aux.xml` goes into the run as `--nodata` would. A `.msk` cannot, and is refused if it would change a figure.
"""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from jobs.formats.maps import Map, equal_to, strips
from jobs.formats.maps.sidecars import nodata_beside
from jobs.ink_validation.inputs.drawn import Everywhere
from jobs.ink_validation.inputs.options import nodata_value
from jobs.ink_validation.inputs.sources import open_input
from jobs.ink_validation.inputs.survey import MARKS
from jobs.ink_validation.spec import (
    ALPHA,
    NO_NODATA,
    VALIDATION_MASK,
    Reading,
    is_drawn,
    typed_name,
)
from services.errors import InputError


def with_sidecar_value(path: Path, name: str, reading: Reading) -> Reading:
    """The reading, with the nodata value of the map's `.aux.xml` if any pixel has that value."""
    sidecar = path.parent / f"{path.name}.aux.xml"
    if reading.nodata is not None or reading.is_paint or not sidecar.is_file():
        return reading
    value = _value_beside(path, name)
    if value is None or float(value) == 0:  # as with a tag, 0 stays background
        return reading

    with open_input(path, name, str(path), reading) as opened:
        has_value, is_blank_elsewhere = _look_for(float(value), opened)
    if not has_value:
        return reading
    if is_blank_elsewhere and float(value) in MARKS:
        if is_drawn(name):  # as with a tag: without that value, the file would be empty
            return reading
        typed = typed_name(name)
        raise InputError(
            f"{path}: holds only 0 and {value}, which {sidecar.name} marks as nodata. If those pixels are "
            f"the marked ones, pass --nodata {typed}=none. "
            f"If they hold no data, pass --nodata {typed}={value}."
        )
    return reading.model_copy(update={"nodata": value})


def _value_beside(path: Path, name: str) -> str | None:
    unreadable = InputError(
        f"{path}.aux.xml: cannot be read, and may mark nodata. Mend or remove it, or say what is not scored "
        f"with --nodata {typed_name(name)}=VALUE."
    )
    try:
        text = nodata_beside(path)
    except ValueError:
        raise unreadable from None
    if text is None:
        return None
    value = nodata_value(text)
    if value in (None, ALPHA, NO_NODATA):
        raise unreadable
    return value


def _look_for(value: float, opened: Map) -> tuple[bool, bool]:
    """Whether a pixel that the file itself does not mark has the value, and whether all the others are 0."""
    has_value = False
    is_blank_elsewhere = True
    for top, bottom in strips(0, opened.height, opened.width):
        rows = opened.rows(top, bottom)
        is_value = equal_to(rows.values, value)
        if rows.with_data(is_value).any():
            has_value = True
        if rows.with_data(~is_value & (rows.values != 0)).any():
            is_blank_elsewhere = False
    return has_value, is_blank_elsewhere


def check_mask_file(path: Path, name: str, reading: Reading, scored: tuple[Path, Reading] | None) -> None:
    """Refuse a map whose `.msk` marks pixels as nodata: any, or those of the validation mask, `scored`."""
    sidecar = path.parent / f"{path.name}.msk"
    if reading.nodata == NO_NODATA or not sidecar.is_file():
        return
    with ExitStack() as files:
        valid = files.enter_context(
            open_input(sidecar, name, str(sidecar), Reading(position=reading.position))
        )
        mask = None
        if scored:
            mask_path, mask_reading = scored
            mask = files.enter_context(open_input(mask_path, VALIDATION_MASK, str(mask_path), mask_reading))
        pixels = _masked_pixels_without_data(valid, mask or Everywhere(valid.shape))
    if pixels:
        raise InputError(
            f"{path}: {sidecar.name} marks {pixels:,} pixels of the validation mask as nodata, and a bundle "
            "holds no such file. Put it inside the map, with gdal_translate --config GDAL_TIFF_INTERNAL_MASK "
            f"YES OLD NEW.tif. If those pixels are to be scored, pass --nodata {typed_name(name)}=none."
        )


def _masked_pixels_without_data(valid: Map, mask: Map) -> int:
    height = min(valid.height, mask.height)
    width = min(valid.width, mask.width)
    pixels = 0
    for top, bottom in strips(0, height, max(valid.width, mask.width)):
        rows = mask.rows(top, bottom).first_columns(width)
        is_inside = rows.with_data(rows.values > 0)
        has_no_data = valid.read(top, bottom)[:, :width] == 0
        pixels += int(np.count_nonzero(is_inside & has_no_data))
    return pixels
