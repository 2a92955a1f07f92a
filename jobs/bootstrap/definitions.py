"""One estimate as the user defines it: a table of an estimates file."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from jobs.formats.documents import Document, validate
from services.errors import InputError, Problems

Kind = Literal[
    "total",
    "mean",
    "ratio",
    "median",
    "quantile",
    "auroc",
    "kappa",
    "difference",
    "precision",
    "recall",
    "f1",
    "accuracy",
]
CLASSIFICATION_KINDS = ("precision", "recall", "f1", "accuracy")

# The keys that each kind needs.
KEYS: dict[str, tuple[str, ...]] = {
    "total": ("y",),
    "mean": ("y",),
    "ratio": ("y", "x"),
    "median": ("y",),
    "quantile": ("y", "q"),
    "auroc": ("score", "label"),
    "kappa": ("a", "b"),
    "difference": ("of",),
    **dict.fromkeys(CLASSIFICATION_KINDS, ("label", "prediction")),
}
# The range of these kinds depends on the values, whereas an AUROC always lies in [0, 1].
RANGE_FOLLOWS_VALUES = {"total", "mean", "ratio", "median", "quantile"}


def _number_as_sql(value: object) -> object:
    """`y = 1` counts rows, and needs no quotes."""
    if isinstance(value, int | float):
        return str(value)
    return value


def _is_absent(value: object) -> bool:
    return value is None


def _lower_case(kind: object) -> str:
    return str(kind).strip().lower()


def _open_ends(ends: object) -> object:
    """`[0, inf]` is kept as `[0, null]`, since JSON has no infinity."""
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise ValueError("give two ends, such as [0, 100] or [0, inf]")
    low, high = ends
    if low == -math.inf:
        low = None
    if high == math.inf:
        high = None
    return low, high


Sql = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000),
    BeforeValidator(_number_as_sql),
]
Range = Annotated[tuple[float | None, float | None], BeforeValidator(_open_ends)]


class Definition(Document, frozen=True):
    kind: Annotated[Kind, BeforeValidator(_lower_case)]
    y: Sql | None = None
    x: Sql | None = None
    q: Annotated[float, Field(gt=0, lt=1)] | None = None
    score: Sql | None = None
    label: Sql | None = None
    # The other kinds' specs are written without these two, as they always were.
    prediction: Sql | None = Field(None, exclude_if=_is_absent)
    positive: Sql | None = Field(None, exclude_if=_is_absent)  # a class as its cells spell it, and no SQL
    a: Sql | None = None
    b: Sql | None = None
    of: tuple[str, str] | None = None
    where: Sql | None = None
    range: Range | None = None

    @model_validator(mode="after")
    def _fit_the_kind(self) -> Self:
        given = [key for key, value in self if value is not None]
        needed = KEYS[self.kind]
        absent = [key for key in needed if key not in given]
        if absent:
            raise ValueError(f"the kind {self.kind} needs {' and '.join(absent)}")

        allowed = {"kind", *needed}
        if self.kind != "difference":
            allowed.add("where")
        if self.kind in RANGE_FOLLOWS_VALUES:
            allowed.add("range")
        if self.kind in CLASSIFICATION_KINDS:
            allowed.add("positive")
        extra = [key for key in given if key not in allowed]
        if extra == ["where"]:
            raise ValueError(f"the kind {self.kind} takes no where. Put it on both sides")
        if extra:
            raise ValueError(f"the kind {self.kind} takes no {extra[0]}. It takes {' and '.join(needed)}")

        if self.bounds and self.bounds[0] >= self.bounds[1]:
            raise ValueError("the range must give its lower end first")
        return self

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The stated range, with infinite ends where it is open."""
        if self.range is None:
            return None
        low, high = self.range
        if low is None:
            low = -math.inf
        if high is None:
            high = math.inf
        return low, high

    @property
    def has_inferred_range(self) -> bool:
        return self.kind in RANGE_FOLLOWS_VALUES and self.range is None

    @property
    def expressions(self) -> dict[str, str]:
        """Its values' SQL, by key."""
        sql = {}
        for key in KEYS[self.kind]:
            if key not in ("q", "of"):
                sql[key] = getattr(self, key)
        return sql


NamedDefinitions = list[tuple[str, Definition]]  # a list, because a spec does not keep the order of keys


def definitions_from(tables: Mapping[str, object], where: str) -> NamedDefinitions:
    """Check the tables of an estimates file. `where` is its name in messages."""
    definitions = []
    problems = Problems()
    for name, table in tables.items():
        with problems.collect():
            if not isinstance(table, Mapping):
                raise InputError(f"{where}: {name!r} must stand in an estimate's table, such as [recall].")
            definition = validate(dict(table), Definition, f"{where}, [{name}]")
            definitions.append((name, definition))
    problems.raise_any()
    return definitions
