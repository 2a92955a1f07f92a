"""Refuses a saved prediction whose file says more about its pixels than the job would heed.

A bundle holds no sidecar, and no shard opens one, so these checks are made at registration and again at
submission, since a protocol may be written by hand. A plan never makes them, so every bundle recomputes.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

from jobs.formats.crops import IGNORED
from jobs.formats.maps import open_map
from jobs.formats.maps.base import equal_to
from jobs.formats.maps.palettes import Numbering
from jobs.formats.maps.shades import EITHER_MARKS
from jobs.formats.maps.sidecars import nodata_beside
from jobs.formats.maps.storage import check_kept_class_numbers, lost_classes
from jobs.inference.saved.rasters import TARGET_VALUES, WHITES, Raster
from jobs.inference.spec import NoData, PredictionValues
from services.errors import InputError

_SCALE_TOLERANCE = 0.001  # a tag may have 1/255 as 0.00392


@dataclass(frozen=True)
class Advice:
    """How the user says what a model's predictions mean: with a flag of `register`, or in the protocol."""

    role: str
    in_protocol: bool = False

    def setting(self, key: str, value: str) -> str:
        if not self.in_protocol:
            return f"give --prediction-{key} {self.role}={value}"
        in_json = f'"{value}"' if value[0].isalpha() else value
        return f'put "{key}": {in_json} in the protocol\'s models.{self.role}'


@dataclass
class ClassMaps:
    """Finds a folder that is given for classes, and whose values cannot stand for them.

    It has black and white masks, among which 255 means no data, or palettes that differ from file to file.
    """

    has_stated_nodata: bool = False  # then the user has said what 255 is
    has_white: bool = False
    has_class_above_zero: bool = False
    numbering: Numbering = field(default_factory=Numbering)

    def add(self, raster: Raster) -> None:
        self.numbering.add(raster.colours, raster.where)
        values = raster.values[~raster.missing(None)]
        self.has_white |= bool((values == IGNORED).any())
        self.has_class_above_zero |= bool(((values != 0) & (values != IGNORED)).any())

    def check(self, where: str, advice: Advice) -> None:
        for clash in self.numbering.clashes():
            raise InputError(f"{clash.text} Save each pixel's class as its value, in 8-bit grey.")
        if self.has_white and not self.has_class_above_zero and not self.has_stated_nodata:
            raise InputError(
                f"{where}: holds only 0 and 255, and no class can be 255. If white is a class, save it as "
                f"that class's value, in 8-bit grey. If it marks no data, {advice.setting('nodata', '255')}."
            )


def check_side_facts(
    path: Path, raster: Raster, stated: PredictionValues | None, nodata: NoData, advice: Advice
) -> None:
    """`stated` and `nodata` are what the user's flags or the protocol say, if anything."""
    _check_inversion(raster, stated, advice)
    _check_compression(raster, stated)
    if raster.marks_either and stated is None:
        as_indices = advice.setting("values", "mask-1")
        raise InputError(f"{raster.where}: {EITHER_MARKS} If index 1 is the target, {as_indices}.")
    if stated == "probabilities":
        _check_scale_tags(raster, advice)
    if nodata is None:
        _check_sidecar_value(path, raster, stated, advice)
    _check_mask_file(path, raster)


def _check_inversion(raster: Raster, stated: PredictionValues | None, advice: Advice) -> None:
    white_is_target = stated in ("mask-255", "probabilities", "probabilities-255")
    if raster.is_inverted and not white_is_target:
        raise InputError(
            f"{raster.where}: is min-is-white, so a stored 0 shows as white. tifffile saves booleans that "
            'way. If the stored ones are the target, save it with photometric="minisblack", or as PNG. '
            f"If what shows as white is, {advice.setting('values', 'mask-255')}."
        )


def _check_compression(raster: Raster, stated: PredictionValues | None) -> None:
    """A mask of 0 and 1 may come out of JPEG with just those values, and on other pixels."""
    if raster.lossy and stated in ("mask-1", "classes"):
        raise InputError(f"{raster.where}: {lost_classes(raster.lossy)}")
    if raster.lossy and stated is None:
        check_kept_class_numbers(raster.lossy, raster.values.max(), raster.where)


def _check_scale_tags(raster: Raster, advice: Advice) -> None:
    scale, offset = raster.scaling
    white = WHITES.get(raster.values.dtype.name, 1)
    runs_to_white = math.isclose(scale * white, 1, rel_tol=_SCALE_TOLERANCE)
    if offset == 0 and (scale == 1 or runs_to_white):
        return
    fix = "Save the probabilities as floats, with gdal_translate -unscale -ot Float32 OLD NEW.tif."
    if offset == 0 and math.isclose(scale, 0.01, rel_tol=_SCALE_TOLERANCE):
        fix = f"They are percentages, so {advice.setting('values', 'probabilities-100')}."
    raise InputError(
        f"{raster.where}: its tags give a scale of {scale:g} and an offset of {offset:g}, so {white} does "
        f"not stand for 1. {fix}"
    )


def _check_sidecar_value(path: Path, raster: Raster, stated: PredictionValues | None, advice: Advice) -> None:
    try:
        text = nodata_beside(path)
        value = float(text or 0)
    except ValueError:
        raise InputError(
            f"{raster.where}.aux.xml: cannot be read, and may mark nodata. Mend or remove it."
        ) from None
    if value == 0 or value == TARGET_VALUES.get(stated or ""):
        return
    would_be_scored = equal_to(raster.values, value) & ~raster.missing(stated)
    if would_be_scored.any():
        as_nodata = advice.setting("nodata", f"{value:.17g}")
        as_scored = advice.setting("nodata", "none")
        raise InputError(
            f"{raster.where}: {path.name}.aux.xml marks {value:g} as nodata, and a bundle holds no such "
            f"file. If those pixels hold no data, {as_nodata}. If they are to be scored, {as_scored}."
        )


def _check_mask_file(path: Path, raster: Raster) -> None:
    sidecar = path.with_name(f"{path.name}.msk")
    if not sidecar.is_file():
        return
    with open_map(sidecar, f"{raster.where}.msk") as valid:
        if valid.shape != raster.values.shape:
            return  # it is left over from another raster
        has_no_data = valid.read(0, valid.height) == 0
    if (has_no_data & ~raster.missing(None)).any():
        raise InputError(
            f"{raster.where}: {sidecar.name} marks pixels as nodata, and a bundle holds no such file. Put it "
            "inside the prediction, with gdal_translate --config GDAL_TIFF_INTERNAL_MASK YES OLD NEW.tif. "
            "If those pixels are to be scored, remove it."
        )
