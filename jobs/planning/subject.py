"""The figure that a plan is about: where its studies are drawn, and what is known of it already."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from jobs.formats.documents import nearest
from jobs.notes import Note
from jobs.planning.studies import Population
from jobs.stats.arrays import Integers
from services.errors import InputError

NAMES_LISTED = 60


@dataclass(frozen=True)
class InPilot:
    job: str
    units: int
    estimate: float
    ci: tuple[float, float]


@dataclass(frozen=True)
class Subject:
    name: str
    population: Population
    unit: str  # in the plural, such as "tiles"
    level: float
    is_share: bool  # or a difference of shares, so that no margin can pass 1
    notes: Sequence[Note] = ()
    pilot: InPilot | None = None
    items_a_unit: float | None = None
    strata: Sequence[str] = ()
    allocate: Callable[[int], Integers] | None = None  # a study's units, among the strata


def choose_figure(asked: str | None, names: Iterable[str], where: str) -> str:
    """The figure of that name, or the only one that has all of its words, or the only one there is."""
    known = list(names)
    if asked in known:
        return str(asked)
    words = (asked or "").casefold().split()
    matches = []
    for name in known:
        own_words = name.casefold().split()
        if all(word in own_words for word in words):
            matches.append(name)
    if len(matches) == 1:
        return matches[0]

    if matches:
        problem = "has several such figures." if asked else "has several figures."
    else:
        problem = f"has no figure {asked!r}.{nearest(asked or '', known)}"
    listed = matches or known
    lines = [f"{where}: {problem} Give one with --figure, in quotes:", *listed[:NAMES_LISTED]]
    if len(listed) > NAMES_LISTED:
        lines.append(f"and {len(listed) - NAMES_LISTED:,} more")
    raise InputError("\n  ".join(lines))
