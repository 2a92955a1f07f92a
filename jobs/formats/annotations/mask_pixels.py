"""Reads one mask file as one value a pixel, and finds the pixels that hold no data.

A value is a stored number, a palette's index, or a colour that is packed into one number.
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags

from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.annotations.shapes import check_mask_size
from jobs.formats.imagery.rasters import Dataset, open_raster, orientation_of
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.regions import Flags
from services.errors import InputError

Values = NDArray[Any]

WHITE = 255
_COLOUR = 1 << 24  # added to a packed colour, to tell it from a grey value
_GREY_STEP = 0x010101
_COLOUR_LABEL = re.compile(r"#[0-9a-fA-F]{6}")


@dataclass
class Mask:
    values: Values  # 0 wherever there is no data
    no_data: Flags
    nodata_tag: float | None = None  # the value that the file's tag turned into `no_data`
    is_black: dict[int, bool] = field(default_factory=dict)  # for each index of a PNG's palette that is used


def value_of(label: str) -> float | None:
    """The value that a user means by `1`, `-9999.0`, `nan` or `#ff0000`. None for any other label."""
    label = label.strip()
    if _COLOUR_LABEL.fullmatch(label):
        colour = int(label[1:], 16)
        is_grey = colour % _GREY_STEP == 0
        return colour // _GREY_STEP if is_grey else _COLOUR + colour
    try:
        return float(label)
    except ValueError:
        return None


def is_colour(value: float) -> bool:
    return _COLOUR <= value < 2 * _COLOUR


def _is_same(first: float, second: float) -> bool:
    if math.isnan(first):
        return math.isnan(second)
    if abs(first) > 2**32:  # nobody types all 39 digits of a float32's lowest value
        return math.isclose(first, second, rel_tol=1e-5)
    return first == second


def naming(value: float, how: Reading) -> tuple[str, Kind] | None:
    """The label by which the user named this value, and the kind that they gave it."""
    for label, kind in how.named_labels():
        named = value_of(label)
        if named is not None and _is_same(named, value):
            return label, kind
    return None


def label_of(value: float, how: Reading) -> str:
    if named := naming(value, how):
        return named[0]
    if is_colour(value):
        return f"#{int(value) - _COLOUR:06x}"
    return f"{value:.10g}"


def pixels_with(values: Values, value: float) -> Flags:
    if math.isnan(value):
        return np.asarray(np.isnan(values))
    return np.asarray(values == value)


def _packed(bands: Values) -> Values:
    if len(bands) == 1:
        return np.asarray(bands[0])
    red, green, blue = bands.astype(np.int32)
    is_grey = (red == green) & (red == blue)
    colours = _COLOUR | red << 16 | green << 8 | blue
    return np.where(is_grey, red, colours)


def _check_plain_paint(colours: Values, alpha: Values, where: str) -> None:
    """Unless the user says otherwise, what is clear is unpainted. Refuse where that would lose something."""
    is_clear = alpha == 0
    is_black = ~colours.any(axis=0)
    if is_clear.all() and colours.min() != colours.max() and is_black.any():
        raise InputError(
            f"{where}: is clear all over, and has colours beneath. Give --alpha drop to read them, "
            "or --alpha background if nothing is marked."
        )
    if is_clear.any() and (is_black & ~is_clear).any():
        raise InputError(
            f"{where}: has both clear and black pixels, which only its alpha tells apart. Give --alpha paint "
            "if all that is not clear is the target, --alpha ignore if clear means no data, or "
            "--alpha background if both are background."
        )
    opacities = np.unique(alpha[~is_clear])
    if len(opacities) > 1 and is_black.all():
        raise InputError(f"{where}: is black all over, and its paint lies in alpha. Give --alpha paint.")
    if len(opacities) > 1 and not is_clear.any() and colours.min() == colours.max():
        raise InputError(f"{where}: has one colour, and its paint lies in alpha. Give --alpha paint.")


def _check_hard_edges(colours: Values, alpha: Values, where: str) -> None:
    """One colour at several opacities is a soft brush, whose faintest rim would count in full."""
    is_painted = (alpha > 0) & colours.any(axis=0)
    if not is_painted.any() or alpha[is_painted].min() == alpha[is_painted].max():
        return
    pairs = np.unique(np.stack([_packed(colours)[is_painted], alpha[is_painted]]), axis=1)
    if pairs.shape[1] > len(np.unique(pairs[0])):
        half = (int(alpha.max()) + 1) // 2
        raise InputError(
            f"{where}: its paint fades out in alpha, as a soft brush or resizing leaves it. Give "
            f"--alpha paint --mask-threshold {half} to count what is at least half opaque, or "
            "--alpha background to count all of it."
        )


def _without_alpha(bands: Values, how: Reading, where: str) -> tuple[Values, Flags | None]:
    """The bands that hold the values, and the pixels that alpha says have no data."""
    colours = bands[:-1]
    alpha = bands[-1]
    if how.alpha == "drop":
        return colours, None
    if how.alpha == "ignore":
        return colours, alpha == 0
    if how.alpha == "paint":
        opacities = np.unique(alpha[alpha > 0])
        if how.mask_threshold is None and len(opacities) <= 1:
            return _marked(alpha > 0, how)[None], None
        return alpha[None], None
    if how.alpha is None:
        _check_plain_paint(colours, alpha, where)
        _check_hard_edges(colours, alpha, where)
    return colours * (alpha > 0), None


def _marked(flags: Flags, how: Reading) -> Values:
    """A mask of 0 and 1, or of 0 and 255 if that is what the user calls the paint."""
    named = naming(WHITE, how)
    calls_it_white = named is not None and named[1] != "ignore"
    return flags * np.uint8(WHITE if calls_it_white else 1)


def _thresholded(bands: Values, no_data: Flags, threshold: float, how: Reading, where: str) -> Values:
    """Each channel is judged by itself, so that a red class and a green one stay apart."""
    highest = bands[:, ~no_data].max(initial=0)
    if highest == 1 and threshold > 1:
        raise InputError(
            f"{where}: its highest value is 1, so --mask-threshold {threshold:g} would leave nothing. "
            "Save every mask on one scale, and give a threshold within it."
        )
    is_over = bands >= threshold
    values = _packed(is_over * np.uint8(WHITE))
    return np.where(is_over.all(axis=0), _marked(is_over[0], how), values)


def _reads_palette_as_colours(how: Reading) -> bool:
    names_a_colour = any(_COLOUR_LABEL.fullmatch(label) for label, _ in how.named_labels())
    return names_a_colour or how.mask_threshold is not None


def _palette(dataset: Dataset) -> Values | None:
    """A row of red, green, blue and alpha for each index."""
    if dataset.colorinterp[0].name != "palette":
        return None
    return np.array(list(dataset.colormap(1).values()), np.uint8)


def _nodata_tag(dataset: Dataset, has_palette: bool, how: Reading) -> float | None:
    tag: float | None = dataset.nodata
    if tag is None or tag == 0:  # rasterising tools tag the 0 that they fill the background with
        return None
    if has_palette and dataset.driver == "PNG" and tag != WHITE:
        return None  # GDAL reports a palette's one clear entry as nodata
    named = naming(tag, how)
    if named and named[1] != "ignore":
        return None
    return tag


def _no_data(dataset: Dataset, bands: Values, tag: float | None, how: Reading) -> Flags:
    no_data = np.zeros(bands.shape[1:], dtype=bool)
    if tag is not None:
        no_data |= pixels_with(bands[:3], tag).all(axis=0)
    if bands.dtype.kind == "f" and not naming(math.nan, how):
        no_data |= np.isnan(bands).any(axis=0)
    if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:  # a mask band
        no_data |= dataset.read_masks(1) == 0
    if how.mask_threshold is not None:  # the threshold must not swallow what is to be ignored
        for label in how.ignore:
            if (value := value_of(label)) is not None:
                no_data |= pixels_with(_packed(bands[:3] if len(bands) > 2 else bands[:1]), value)
    return no_data


def _check_header(path: Path, dataset: Dataset) -> None:
    check_mask_size((dataset.width, dataset.height), str(path))
    stored = dataset.dtypes[0]
    if dataset.count > 4 or (dataset.count > 2 and stored != "uint8") or "complex" in stored:
        raise InputError(f"{path}: is no mask, which has one band or is 8-bit RGB.")
    if dataset.count == 2 and dataset.colorinterp[1].name != "alpha":
        raise InputError(f"{path}: has two bands, and the second is no alpha band. Save one as the mask.")
    if orientation_of(path, dataset) != UPRIGHT:
        raise InputError(
            f"{path}: its orientation tag turns it, so tools disagree on where a pixel is. Save it upright."
        )


def read_mask(path: Path, how: Reading) -> Mask:
    with open_raster(path) as dataset:
        _check_header(path, dataset)
        bands: Values = dataset.read()
        palette = _palette(dataset)
        tag = _nodata_tag(dataset, palette is not None, how)
        no_data = _no_data(dataset, bands, tag, how)
        is_png = dataset.driver == "PNG"

    is_black = {}
    if palette is not None and (_reads_palette_as_colours(how) or how.alpha == "paint"):
        bands = np.moveaxis(palette.take(bands[0], axis=0, mode="clip"), -1, 0)
    elif palette is not None and is_png:
        for index in np.unique(bands).tolist():
            entry = palette.take(index, axis=0, mode="clip")
            is_black[index] = not entry[:3].any() or not entry[3]

    if len(bands) in (2, 4):
        bands, is_clear = _without_alpha(bands, how, str(path))
        if is_clear is not None:
            no_data |= is_clear
    if how.mask_threshold is None:
        values = _packed(bands)
    else:
        values = _thresholded(bands, no_data, how.mask_threshold, how, str(path))
    values[no_data] = 0
    return Mask(values, no_data, tag, is_black)
