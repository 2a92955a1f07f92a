"""The shade that a viewer shows for each stored value: from a palette, or from a shallow or inverted grey."""

import numpy as np

from jobs.formats.maps.base import Flags, Map, Values
from jobs.formats.maps.wordings import COLOUR_PALETTE, GREY_PALETTE, INVERTED, STRETCHED
from services.errors import InputError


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


def palette_shades(image: Map, palette: Values, used: Flags, bits: int, categorical: bool) -> Values | None:
    """A table from index to shade, or None where the indices themselves are the map.

    `palette` has a row of red, green, blue and alpha for each index. Only the `used` ones matter.
    """
    red, green, blue, _ = palette.T
    is_coloured = (red != green) | (red != blue)
    coloured = np.flatnonzero(used & is_coloured)

    if len(coloured) and categorical:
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
