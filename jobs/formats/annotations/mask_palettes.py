"""Checks that the indices of PNG masks can stand for their classes.

Programs that shrink PNG files number each file's colours as they please.
"""

import numpy as np

from jobs.formats.annotations.mask_values import WHITE, Values, kind_of, packed
from jobs.formats.annotations.options import Kind, Reading
from services.errors import InputError

Colours = dict[int, str]  # by index, as `#rrggbb`

BLACK = "#000000"
_WHITE = "#ffffff"
_OPAQUE_BLACK = (0, 0, 0, 255)
_FIX = "Name the target by its colour, as in --positive '#ffffff'."


def used_colours(indices: Values, palette: Values) -> Colours:
    """A clear entry shows nothing, as black does. Index 0 always counts, since it is the usual ground."""
    if (palette == _OPAQUE_BLACK).all():  # as Pillow saves class numbers that were given no colours
        return {0: BLACK}
    colours = {}
    for index in np.union1d(indices, [0]).tolist():
        red, green, blue, alpha = palette.take(index, axis=0, mode="clip")
        colours[index] = f"#{red:02x}{green:02x}{blue:02x}" if alpha else BLACK
    return colours


def check_void_is_named(indices: Values, palette: Values, how: Reading, where: str) -> None:
    """For a mask that is read by colour, which would hide that its index 255 often means no label."""
    if how.classes or how.mask_threshold is not None or not (indices == WHITE).any():
        return
    ground, void = palette.take([0, WHITE], axis=0, mode="clip")[:, :3]
    [value] = packed(void[:, None]).tolist()
    is_the_ground = not void.any() and ground.any()  # some editors put black last
    if is_the_ground or kind_of(value, how):
        return
    fix = "Name the labels by index, as in --positive 1 --ignore 255."
    if void.any():
        fix = f"Give --ignore '#{bytes(void.tolist()).hex()}', or give it to --background or --positive."
    raise InputError(f"{where}: has the palette's index 255, which often marks pixels with no label. {fix}")


class Palettes:
    def __init__(self, how: Reading) -> None:
        self._how = how
        self._files: dict[tuple[int, str], str] = {}  # the first that has this colour at this index
        self._indices: dict[str, dict[int, str]] = {}  # by colour, where a file has it at one index alone

    def add(self, colours: Colours, where: str) -> None:
        shown = list(colours.values())
        for index, colour in colours.items():
            self._files.setdefault((index, colour), where)
            if shown.count(colour) == 1:
                self._indices.setdefault(colour, {}).setdefault(index, where)

    def add_grey(self, present: list[float], where: str) -> None:
        """For a mask with no palette, among those that have one."""
        if 0 in present and WHITE in present:
            self._indices.setdefault(BLACK, {}).setdefault(0, where)

    def check(self) -> None:
        self._check_ground()
        for colour, files in self._indices.items():
            (first, first_file), *others = files.items()
            for index, file in others:
                is_ground = colour == BLACK and 0 in (first, index)
                if is_ground or self._how.classes or self._kind(index) != self._kind(first):
                    raise InputError(
                        f"{file}: has {colour} as the value {index}, and {first_file} as {first}. {_FIX}"
                    )

    def _kind(self, index: int) -> Kind | None:
        if not self._how.positive and index == 1:
            return "positive"
        return kind_of(index, self._how)

    def _check_ground(self) -> None:
        """Unless the user says otherwise, index 0 is taken for the unpainted ground."""
        is_zero_black = (0, BLACK) in self._files
        for (index, colour), file in self._files.items():
            if colour != BLACK and (other := self._files.get((index, BLACK))):
                raise InputError(
                    f"{other}: its palette's index {index} is black, and in {file} is not. {_FIX}"
                )
            if self._how.positive or index == 0:
                continue
            if colour == BLACK:
                raise InputError(f"{file}: its palette has black at index {index}, and not at 0. {_FIX}")
            if colour == _WHITE and index == 1 and not is_zero_black:
                raise InputError(
                    f"{file}: its palette has white at index 1, and no black. Name the target's index with "
                    "--positive."
                )
