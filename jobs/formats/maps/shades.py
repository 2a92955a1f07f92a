"""The shade that a viewer shows for each stored value: from a palette, or from a shallow or inverted grey."""

import numpy as np

from jobs.formats.maps.base import Flags, Map, Values
from jobs.formats.maps.meanings import Meanings
from jobs.formats.maps.wordings import COLOUR_PALETTE, GREY_PALETTE, INVERTED, STRETCHED
from services.errors import InputError

EITHER_MARKS = (
    "its palette has a colour at index 0 and black or white at index 1, so either could be what is marked. "
    "Save it as a grey image, with white for what is marked and black for the rest."
)


def marks_either(palette: Values) -> bool:
    """A program that shrinks a PNG orders the colours as it likes, and a mask's indices then mean nothing."""
    first, *others = palette[:, :3].tolist()
    is_colour = len(set(first)) > 1
    if not is_colour or not others:
        return False
    has_other_colours = any(len(set(entry)) > 1 for entry in others)
    is_beside_white = others[0] == [255, 255, 255] and not has_other_colours
    return is_beside_white or not np.any(others)


def grey_shades(image: Map, bits: int, is_inverted: bool) -> Values | None:
    """A table from stored value to shade, or None where they are the same."""
    if image.dtype.name not in ("uint8", "uint16"):
        return None
    is_shallow = bits < 8 * image.dtype.itemsize
    if not is_shallow and not is_inverted:
        return None

    white = np.iinfo(image.dtype).max
    stored = np.arange(2**bits)
    shades: Values = np.rint(stored * white / stored[-1]).astype(image.dtype)
    if is_shallow:
        image.conversions.append(STRETCHED(bits=bits, white=white))
    if is_inverted:
        image.conversions.append(INVERTED())
        return shades[::-1]
    return shades


def palette_shades(image: Map, palette: Values, used: Flags, bits: int, meanings: Meanings) -> Values | None:
    """A table from index to shade, or None where the indices themselves are the map.

    `palette` has a row of red, green, blue and alpha for each index. Only the `used` ones matter.
    """
    red, green, blue, _ = palette.T
    is_coloured = (red != green) | (red != blue)
    coloured = np.flatnonzero(used & is_coloured)

    # A palette must mean the same in a crop that happens to show only its white background or a grey class.
    categorical = meanings.categorical
    is_unmarked = not used[1:].any() and red[0] > 0 and is_coloured[:2].any()
    has_grey_classes = meanings.of_classes and is_coloured.any()
    if categorical and (len(coloured) or is_unmarked or has_grey_classes):
        image.conversions.append(COLOUR_PALETTE())
        return None
    if len(coloured):
        colour = tuple(palette[coloured[0], :3].tolist())
        raise InputError(
            f"{image.where}: palette entry {coloured[0]} is the colour {colour}, and a colour palette "
            "holds no scores. Save the scores as a grey image."
        )
    if bits > 8 and not categorical:  # GDAL gives a palette's shades in 8 bits
        raise InputError(
            f"{image.where}: its palette would cut {bits}-bit scores to 8 bits. Save it with no palette."
        )
    image.conversions.append(GREY_PALETTE())
    shades: Values = red
    return shades
