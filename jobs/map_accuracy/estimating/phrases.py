"""How the page and the terminal write an area or an accuracy."""

from collections.abc import Callable, Sequence
from functools import partial

from jobs.map_accuracy.estimating.results import ClassResults, Result
from jobs.notes.numbers import as_precise_as, from_to, number, percent

Show = Callable[[float | None], str]
UNKNOWN = "–"


def hectares(value: float | None, show: Show = number) -> str:
    return f"{show(value)} ha"


def area_of(of_class: ClassResults) -> tuple[Result, float | None, Show]:
    """The estimate, the map's own count, and how to write them: in hectares if those are known."""
    if of_class.hectares:
        show = partial(hectares, show=as_precise_as(of_class.hectares.ci))
        return of_class.hectares, of_class.map_hectares, show
    return of_class.area_share, of_class.map_share, percent


def span(ends: Sequence[float] | None, show: Show) -> str:
    return from_to(ends, show).replace(" ha to ", " to ") if ends else UNKNOWN


def with_interval(result: Result) -> str:
    return UNKNOWN if result.estimate is None else f"{percent(result.estimate)} ({span(result.ci, percent)})"
