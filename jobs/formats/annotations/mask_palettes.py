"""Checks that the indices of PNG masks can stand for their classes.

Programs that shrink PNG files number each file's colours as they please.
"""

from jobs.formats.annotations.mask_values import WHITE, Values, kind_of, packed
from jobs.formats.annotations.options import Kind, Reading
from jobs.formats.maps.palettes import BLACK, Colours, Numbering
from services.errors import InputError

_WHITE = "#ffffff"
_FIX = "Name the target by its colour, as in --positive '#ffffff'."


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
        self._numbering = Numbering()

    def add(self, colours: Colours, where: str) -> None:
        self._numbering.add(colours, where)
        for index, colour in colours.items():
            self._files.setdefault((index, colour), where)

    def add_grey(self, present: list[float], where: str) -> None:
        """For a mask with no palette, among those that have one."""
        if 0 in present and WHITE in present:
            self._numbering.add({0: BLACK}, where)

    def check(self) -> None:
        self._check_ground()
        for clash in self._numbering.clashes():
            first, second = clash.indices
            is_ground = clash.colour == BLACK and 0 in clash.indices
            if is_ground or self._how.classes or self._kind(first) != self._kind(second):
                raise InputError(f"{clash.text} {_FIX}")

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
