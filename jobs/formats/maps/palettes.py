"""Finds the PNG files of one folder that number the same colour differently.

Programs that shrink PNG files number each file's colours as they please.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jobs.formats.maps.base import Values

Colours = dict[int, str]  # by index, as `#rrggbb`

BLACK = "#000000"
_OPAQUE_BLACK = (0, 0, 0, 255)


def used_colours(indices: Values, palette: Values) -> Colours:
    """A clear entry shows nothing, as black does. Index 0 always counts, since it is the usual ground."""
    if (palette == _OPAQUE_BLACK).all():  # as Pillow saves class numbers that were given no colours
        return {0: BLACK}
    colours = {}
    for index in np.union1d(indices, [0]).tolist():
        red, green, blue, alpha = palette.take(index, axis=0, mode="clip")
        colours[index] = f"#{red:02x}{green:02x}{blue:02x}" if alpha else BLACK
    return colours


class Clash(NamedTuple):
    colour: str
    indices: tuple[int, int]
    text: str  # which names both files


class Numbering:
    def __init__(self) -> None:
        self._files: dict[str, dict[int, str]] = {}  # by colour and index, the first that has it so

    def add(self, colours: Colours, where: str) -> None:
        """A colour that one file has at several indices tells nothing."""
        shown = list(colours.values())
        for index, colour in colours.items():
            if shown.count(colour) == 1:
                self._files.setdefault(colour, {}).setdefault(index, where)

    def clashes(self) -> Iterator[Clash]:
        for colour, files in self._files.items():
            (first, first_file), *others = files.items()
            for index, file in others:
                text = f"{file}: has {colour} as the value {index}, and {first_file} as {first}."
                yield Clash(colour, (first, index), text)
