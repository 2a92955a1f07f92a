"""The area that is evaluated, given the shapes of all the maps."""

from collections.abc import Callable

from jobs.ink_validation.spec import PREDICTION, Alignment, Shape, describe_shape
from services.errors import InputError, Problems

# One shape looks like another at a new scale if both sides grew this much or more, and by nearly one ratio.
LEAST_RATIO = 1.25
RATIO_TOLERANCE = 0.1

RESIZE = (
    "resize the scores to the labels' size, or declare their scale with --map-scale, "
    "and resize a mask by its nearest neighbour"
)


def evaluated_shape(shapes: dict[str, Shape], align: Alignment | None, where: Callable[[str], str]) -> Shape:
    """The area that all the maps cover. `where` gives what messages call each input."""
    if align is None:
        _refuse_unequal(shapes, where)
    heights, widths = zip(*shapes.values(), strict=True)
    return min(heights), min(widths)


def looks_transposed(one: Shape, other: Shape) -> bool:
    return one != other and one == other[::-1]


def looks_rescaled(one: Shape, other: Shape) -> bool:
    smaller, larger = sorted([one, other])
    low, high = sorted([larger[0] / smaller[0], larger[1] / smaller[1]])
    return low >= LEAST_RATIO and high <= low * (1 + RATIO_TOLERANCE)


def _refuse_unequal(shapes: dict[str, Shape], where: Callable[[str], str]) -> None:
    first = PREDICTION if PREDICTION in shapes else next(iter(shapes))
    expected = shapes[first]
    problems = Problems()
    for name, shape in shapes.items():
        if shape != expected:
            problems.add(
                InputError(
                    f"{where(name)}: has {describe_shape(shape)}, and {where(first)} has "
                    f"{describe_shape(expected)}. {_advice(shape, expected)}"
                )
            )
    problems.raise_any()


def _advice(one: Shape, other: Shape) -> str:
    if looks_transposed(one, other):
        return (
            "One may be transposed or turned. Save it the same way round as the labels, "
            "or pass --ignore-orientation if a left-over tag turns it."
        )
    factor = _whole_factor(one, other)
    if factor:
        return f"One is at {factor} times the other's scale: {RESIZE}. If it is only padded, crop it."
    return (
        "If scores are at another scale and also padded, do not resize them, which would stretch the "
        "padding over the labels: declare the scale with --map-scale. "
        f"If they show exactly the same surface, edge to edge, at different scales, {RESIZE}. "
        "If one is only padded, and they share their top-left corner, pass --align top-left. "
        "If scores start at another row and column of the labels, declare those with --map-offset."
    )


def _whole_factor(one: Shape, other: Shape) -> int | None:
    """The factor between two shapes, where dividing both sides by it and rounding gives the smaller."""
    smaller, larger = sorted([one, other])
    factor = round(larger[0] / smaller[0])
    for small, large in zip(smaller, larger, strict=True):
        if abs(large - factor * small) >= factor:
            return None
    return factor if factor > 1 else None
