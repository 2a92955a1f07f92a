"""Reads one saved prediction. Each pixel is the target, background or no data, or the file is refused."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import IGNORED, Pixels, Size
from jobs.formats.maps import Map, Values, open_map
from jobs.formats.maps.base import equal_to
from jobs.formats.maps.palettes import Colours
from jobs.formats.maps.wordings import COLOUR_PALETTE, INVERTED
from jobs.inference.spec import NoData, PredictionValues
from services.errors import InputError

Flags = NDArray[np.bool_]

TARGET_VALUES = {"mask-1": 1, "mask-255": 255}
WHITES = {"uint8": 255, "uint16": 65535}
_STATED_SCALES = {"probabilities-100": 100, "probabilities-255": 255}

SAVE_MASKS = "Otherwise save masks of 0 and 1, with 1 for all that is the target."
_SAVE_OPAQUE = (
    "Save the prediction as one grey channel, with 0 for background, and without alpha. If the clear pixels "
    "have no data, give them a value of their own, and name it with --prediction-nodata."
)


@dataclass(frozen=True)
class Raster:
    where: str  # what messages call it
    values: Values
    tagged: Flags  # the pixels whose value the file tags as nodata
    masked: Flags  # those that the file's mask band hides, or that have the nodata value of the protocol
    scaling: tuple[float, float] = (1, 0)  # the factor and the offset in a GeoTIFF's tags, not applied
    is_inverted: bool = False  # the file is min-is-white, and the values are those that a viewer shows
    has_indices: bool = False  # the values are indices into a palette of colours
    marks_either: bool = False  # this and the next two are as `Map` has them
    lossy: str | None = None
    colours: Colours = field(default_factory=dict)

    def missing(self, meaning: PredictionValues | None) -> Flags:
        """A tagged value is no data, unless the protocol names that very value as the target."""
        tagged = self.tagged
        if meaning in TARGET_VALUES:
            tagged = tagged & (self.values != TARGET_VALUES[meaning])
        return tagged | self.masked

    def probabilities(self, meaning: PredictionValues) -> Values:
        certain = _STATED_SCALES.get(meaning) or WHITES.get(self.values.dtype.name, 1)
        return np.asarray(self.values / certain)


def read_raster(path: Path, where: str, size: Size, nodata: NoData, of_classes: bool = False) -> Raster:
    with open_map(
        path,
        where,
        categorical=True,
        of_classes=of_classes,
        transparency="key-is-nodata",
        transparency_advice=_SAVE_OPAQUE,
    ) as image:
        if (image.width, image.height) != size:
            raise InputError(f"{where}: is {image.width}×{image.height} pixels, not {size[0]}×{size[1]}.")
        values = np.array(image.read(0, image.height))
        marked = image.missing(0, image.height)
        tagged = marked & _has_tagged_value(image, values)

    masked = marked & ~tagged
    if nodata == "none":
        tagged = np.zeros_like(tagged)
    elif nodata is not None:
        masked = masked | equal_to(values, float(nodata))
    return Raster(
        where,
        values,
        tagged,
        masked,
        image.scaling,
        is_inverted=INVERTED() in image.conversions,
        has_indices=COLOUR_PALETTE() in image.conversions,
        marks_either=image.marks_either,
        lossy=image.lossy,
        colours=image.colours,
    )


def _has_tagged_value(image: Map, values: Values) -> Flags | bool:
    """Tells the pixels that a file marks by their value from those that its mask band hides."""
    if image.nodata is None:
        return image.has_colour_key
    if image.conversions:  # the tag names a stored value, and these are the values that a viewer shows
        return True
    return equal_to(values, image.nodata)


def to_mask(raster: Raster, meaning: PredictionValues, threshold: float, role: str) -> Pixels:
    """1 for the target, 0 for background, and 255 for no data. A refusal's advice names the `role`."""
    values = raster.values
    if meaning in TARGET_VALUES:
        is_target = values == TARGET_VALUES[meaning]
        is_known = is_target | (values == 0)
    else:
        probabilities = raster.probabilities(meaning)
        is_target = probabilities >= threshold
        is_known = (probabilities >= 0) & (probabilities <= 1)

    is_missing = raster.missing(meaning)
    is_unknown = ~is_known & ~is_missing
    if is_unknown.any():
        row, column = np.argwhere(is_unknown)[0]
        fault = _unknown_value(values[row, column], meaning, role)
        raise InputError(f"{raster.where}: the pixel at [{column}, {row}] {fault}")

    mask: Pixels = is_target.astype(np.uint8)
    mask[is_missing] = IGNORED
    return mask


def _unknown_value(value: np.number, meaning: PredictionValues, role: str) -> str:
    shown = str(value)  # the shortest spelling that reads back as this float32, unlike format()'s
    wanted = f"0 or {TARGET_VALUES[meaning]}" if meaning in TARGET_VALUES else "a probability"
    sentences = [
        f"is {shown}, not {wanted}.",
        f"If {shown} marks no data, register with --prediction-nodata {role}={shown}.",
    ]
    if meaning in TARGET_VALUES:
        for other, target in TARGET_VALUES.items():
            if value == target:
                sentences.append(f"If it is the target, give --prediction-values {role}={other}.")
        sentences.append(SAVE_MASKS)
    else:
        if value > 1:
            sentences += other_scales(value, role)
        sentences.append("If the values are logits, save their sigmoid.")
    return " ".join(sentences)


def other_scales(highest: float | np.number, role: str) -> list[str]:
    """Advice for probabilities that do not run to 1 or to white, and that reach this value."""
    flag = f"--prediction-values {role}"
    sentences = []
    if highest <= 100:
        sentences.append(f"If they are percentages, give {flag}=probabilities-100.")
    if highest <= 255:
        sentences.append(f"If 255 stands for 1, give {flag}=probabilities-255.")
    return sentences
