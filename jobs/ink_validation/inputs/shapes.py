"""The area that is evaluated, given the shapes of all the maps."""

from collections.abc import Callable

from jobs.ink_validation.spec import PREDICTION, Alignment, Shape, describe_shape
from services.errors import InputError, Problems


def evaluated_shape(shapes: dict[str, Shape], align: Alignment | None, where: Callable[[str], str]) -> Shape:
    """The area that all the maps cover. `where` gives what messages call each input."""
    if align is None:
        _refuse_unequal(shapes, where)
    heights, widths = zip(*shapes.values(), strict=True)
    return min(heights), min(widths)


def _refuse_unequal(shapes: dict[str, Shape], where: Callable[[str], str]) -> None:
    first = PREDICTION if PREDICTION in shapes else next(iter(shapes))
    expected = shapes[first]
    problems = Problems()
    for name, shape in shapes.items():
        if shape == expected:
            continue
        is_transposed = shape == expected[::-1]
        hint = "One may be transposed. If not, and" if is_transposed else "If one is only padded, and"
        problems.add(
            InputError(
                f"{where(name)}: has {describe_shape(shape)}, and {where(first)} has "
                f"{describe_shape(expected)}. {hint} they share their top-left corner, pass --align top-left."
            )
        )
    problems.raise_any()
