"""Stripes and dots over a picture's colours, so that a reader can tell them apart without colour."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Texture = Literal["plain", "striped", "dotted", "barred"]  # each is also a class of a page's colour keys

TEXTURES: tuple[Texture, ...] = ("plain", "striped", "dotted", "barred")
BLACK = (0, 0, 0, 255)
WHITE = (255, 255, 255, 255)
PALETTE_ENTRIES = 256

_INKS = {"striped": BLACK, "dotted": WHITE, "barred": BLACK}
_REPEATS = 50  # along the picture's longer side
_SHORTEST_PERIOD = 4


def textured(
    indices: NDArray[np.uint8], palette: Sequence[int], textures: Sequence[Texture]
) -> tuple[NDArray[np.uint8], list[int]]:
    """The picture with its textures drawn in. `textures` has one for each of the palette's first colours.

    A palette is a flat list of red, green, blue and alpha. One with no room for the inks is left plain.
    """
    first_ink = len(palette) // 4
    if first_ink + len(_INKS) > PALETTE_ENTRIES:
        return indices, list(palette)

    drawn = indices.copy()
    with_inks = list(palette)
    for place, (texture, ink) in enumerate(_INKS.items()):
        for index, own_texture in enumerate(textures):
            if own_texture == texture:
                is_inked = (indices == index) & _pattern(texture, indices.shape)
                drawn[is_inked] = first_ink + place
        with_inks += ink
    return drawn, with_inks


@lru_cache(maxsize=len(_INKS))  # most pictures of a page have one size
def _pattern(texture: str, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    height, width = shape
    period = max(_SHORTEST_PERIOD, max(shape) // _REPEATS)
    thickness = max(1, period // 3)
    rows, columns = np.ogrid[:height, :width]
    on_a_bar: NDArray[np.bool_] = rows % period < thickness
    if texture == "barred":
        return on_a_bar
    if texture == "dotted":
        return on_a_bar & (columns % period < thickness)
    on_a_stripe: NDArray[np.bool_] = (rows + columns) % period < thickness
    return on_a_stripe
