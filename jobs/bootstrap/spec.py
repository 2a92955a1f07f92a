"""What a bootstrap run is asked, and what its table turned out to hold."""

import graphlib
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from jobs.bootstrap import wordings
from jobs.formats.documents import Document, nearest, validate
from jobs.notes import Note
from jobs.stats import BootstrapSettings, Estimate
from services.errors import InputError, Problems

MAX_RESULTS = 5_000

Kind = Literal["total", "mean", "ratio", "median", "quantile", "auroc", "kappa", "difference"]
KEYS: dict[str, tuple[str, ...]] = {
    "total": ("y",),
    "mean": ("y",),
    "ratio": ("y", "x"),
    "median": ("y",),
    "quantile": ("y", "q"),
    "auroc": ("score", "label"),
    "kappa": ("a", "b"),
    "difference": ("of",),
}
RANGE_FOLLOWS_VALUES = {"total", "mean", "ratio", "median", "quantile"}

Sql = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000),
    BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value),  # y = 1 counts
]


def _open_ends(ends: object) -> object:
    """`[0, inf]` is kept as `[0, null]`, since JSON has no infinity."""
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise ValueError("give two ends, such as [0, 100] or [0, inf]")
    return (None if ends[0] == -math.inf else ends[0], None if ends[1] == math.inf else ends[1])


class Definition(Document, frozen=True):
    """One table of an estimates file."""

    kind: Annotated[Kind, BeforeValidator(lambda kind: str(kind).strip().lower())]
    y: Sql | None = None
    x: Sql | None = None
    q: Annotated[float, Field(gt=0, lt=1)] | None = None
    score: Sql | None = None
    label: Sql | None = None
    a: Sql | None = None
    b: Sql | None = None
    of: tuple[str, str] | None = None
    where: Sql | None = None
    range: Annotated[tuple[float | None, float | None], BeforeValidator(_open_ends)] | None = None

    @model_validator(mode="after")
    def _fit_the_kind(self) -> Self:
        needed = KEYS[self.kind]
        allowed = {"kind", *needed} | (set() if self.kind == "difference" else {"where"})
        allowed |= {"range"} if self.kind in RANGE_FOLLOWS_VALUES else set()
        if absent := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"the kind {self.kind} needs {' and '.join(absent)}")
        if extra := [key for key, value in self if value is not None and key not in allowed]:
            fix = "Put it on both sides" if extra == ["where"] else f"It takes {' and '.join(needed)}"
            raise ValueError(f"the kind {self.kind} takes no {extra[0]}. {fix}")
        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise ValueError("the range must give its lower end first")
        return self

    @property
    def bounds(self) -> tuple[float, float] | None:
        if self.range is None:
            return None
        low, high = self.range
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def expressions(self) -> dict[str, str]:
        """Its values' SQL, by key."""
        return {key: getattr(self, key) for key in KEYS[self.kind] if key not in ("q", "of")}


def definitions_from(tables: Mapping[str, object], where: str) -> list[tuple[str, Definition]]:
    definitions, problems = [], Problems()
    for name, table in tables.items():
        with problems.collect():
            if not isinstance(table, Mapping):
                raise InputError(f"{where}: {name!r} must stand in an estimate's table, such as [recall].")
            definitions.append((name, validate(dict(table), Definition, f"{where}, [{name}]")))
    problems.raise_any()
    return definitions


class Question(BaseModel, frozen=True):
    """All that decides the estimands. The number of resamples does not, so raising it reuses them."""

    estimates: list[tuple[str, Definition]]  # a list, because a spec does not keep the order of keys
    cluster: list[str]
    strata: str | None
    weight: str | None
    inclusion_probability: str | None
    by: list[str]
    where: Sql | None

    @classmethod
    def checked(cls, source: str, **fields: Any) -> Self:
        question = validate(fields, cls, "The options")
        question.check(source)
        return question

    def check(self, source: str) -> None:
        if self.weight and self.inclusion_probability:
            raise InputError(
                "Give a weight or an inclusion probability, not both: one is the other's inverse."
            )
        if not self.estimates:
            raise InputError("There is nothing to estimate. Give --estimates FILE.toml, or --mean COLUMN.")
        if len(self.estimates) > MAX_RESULTS:
            raise InputError(
                f"{source}: {len(self.estimates):,} estimates is over the limit of {MAX_RESULTS:,}."
            )
        names, problems = Counter(name for name, _ in self.estimates), Problems()
        for name, definition in self.estimates:
            if names[name] > 1:
                problems.add(InputError(f"{source}: two estimates are called {name!r}. Rename one."))
            for side in definition.of or ():
                if side not in names:
                    hint = nearest(side, names)
                    problems.add(InputError(f"{source}, [{name}], of: there is no estimate {side!r}.{hint}"))
        problems.raise_any()
        self.differences(source)

    def differences(self, source: str = "estimates") -> dict[str, tuple[str, str]]:
        """The sides of each difference, with a difference of differences after its sides."""
        sides = {name: definition.of for name, definition in self.estimates if definition.of}
        try:
            order = list(graphlib.TopologicalSorter(sides).static_order())
        except graphlib.CycleError as error:
            raise InputError(
                f"{source}, [{error.args[1][0]}], of: a difference cannot contain itself."
            ) from None
        depths = dict.fromkeys(order, 0)
        for name in filter(sides.__contains__, order):
            depths[name] = 1 + max(depths[side] for side in sides[name])
            if depths[name] > 4:
                raise InputError(f"{source}, [{name}], of: differences nest more than 4 deep.")
        return {name: sides[name] for name in order if name in sides}


class Parameters(BaseModel, frozen=True):
    question: Question
    settings: BootstrapSettings


class Line(BaseModel, frozen=True):
    """One result: an estimate, for the whole table or for one group."""

    key: str  # such as `recall` or `recall[regime=manual]`
    name: str
    group: list[str | None] | None  # a value for each `by` column
    notes: list[Note]
    inferred_ends: list[float]  # of its range, where the rows and not the user gave them

    def annotate(self, estimate: Estimate) -> Estimate:
        t_interval = estimate.ci if estimate.degrees_of_freedom and estimate.se else None
        cuts = [wordings.CUT_INTERVAL(end=end) for end in self.inferred_ends if end in (t_interval or ())]
        return replace(estimate, warnings=(*estimate.warnings, *cuts, *self.notes))


class Outline(BaseModel, frozen=True):
    rows: int
    lines: list[Line]

    def annotate(self, estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
        """In the order asked, with what was noticed in the rows among the warnings."""
        return {line.key: line.annotate(estimates[line.key]) for line in self.lines}
