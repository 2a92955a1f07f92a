"""Deals with the ways of storing a mask after which its stored numbers are not those that were painted."""

import numpy as np

from jobs.formats.annotations.mask_values import WHITE, Values, as_flag, is_colour_label, kind_of, packed
from jobs.formats.annotations.options import Reading
from jobs.formats.imagery.rasters import Dataset
from jobs.formats.maps.storage import check_kept_class_numbers, lossy_compression, may_store_the_opposite
from services.errors import InputError


def names_a_colour(how: Reading) -> bool:
    return any(is_colour_label(label) for label, _ in how.named_labels())


def check_not_inverted(dataset: Dataset, how: Reading, where: str) -> None:
    if may_store_the_opposite(dataset) and not names_a_colour(how):
        raise InputError(
            f"{where}: is min-is-white, so a stored 0 shows as white. If a viewer shows the target in white, "
            "give --positive '#ffffff'. If in black, give --positive '#000000' --background '#ffffff'."
        )


def check_kept_its_numbers(dataset: Dataset, bands: Values, how: Reading, where: str) -> None:
    compression = lossy_compression(dataset)
    if compression is None:
        return
    highest = bands.max()
    is_all_below_threshold = how.mask_threshold is not None and how.mask_threshold > highest
    if not is_all_below_threshold:
        check_kept_class_numbers(compression, highest, where)


def clear_colour(dataset: Dataset) -> float | None:
    """The one colour that an RGB PNG calls clear. GDAL reports each channel of it as that band's nodata."""
    if dataset.driver != "PNG" or dataset.count != 3 or dataset.nodata is None:
        return None
    channels = np.array(dataset.nodatavals)
    return float(packed(channels[:, None])[0])


def check_clear_colour(dataset: Dataset, bands: Values, tag: float | None, how: Reading, where: str) -> None:
    """A PNG may call one colour clear, which GDAL reports as nodata. That may be the unpainted ground."""
    if clear_colour(dataset) is None or tag is None or kind_of(tag, how):
        return
    has_black = not bands.any(axis=0).all()
    if not has_black and (packed(bands) == tag).any():
        value = as_flag(tag)
        raise InputError(
            f"{where}: its value {value} is clear, and it has no other ground. Give --background {value} if "
            f"that is unpainted, or --ignore {value} if it means no data."
        )


def in_eight_bits(dataset: Dataset, bands: Values, how: Reading) -> Values:
    """Programs that shrink PNG files store 0 and 255 in 1, 2 or 4 bits. Others store class numbers so."""
    bits = int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8))
    if dataset.driver != "PNG" or bits >= 8:
        return bands
    highest = 2**bits - 1
    step = WHITE // highest
    if how.mask_threshold is not None:
        means_shades = how.mask_threshold > highest
    else:
        numbers = range(1, highest + 1)
        names_a_shade = any(kind_of(number * step, how) == "positive" for number in numbers)
        means_shades = names_a_shade and not any(kind_of(number, how) for number in numbers)
    return bands * np.uint8(step) if means_shades else bands
