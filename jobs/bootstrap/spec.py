"""What a bootstrap run is asked: the estimates, the sample's design, and how to resample."""

import graphlib
import operator
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from jobs.bootstrap.definitions import NamedDefinitions, Sql
from jobs.bootstrap.missing_values import MissingValue
from jobs.bootstrap.survey.options import Survey
from jobs.formats.documents import nearest, validate
from jobs.stats import BootstrapSettings
from services.errors import InputError, Problems

MAX_RESULTS = 5_000
MAX_NESTED_DIFFERENCES = 4

RowNumber = Annotated[int, Field(ge=0, lt=2**32)]


class Question(BaseModel, frozen=True):
    """All that decides the estimands. The number of resamples does not, so raising it reuses them."""

    estimates: NamedDefinitions
    cluster: list[str]
    strata: str | None
    weight: str | None
    inclusion_probability: str | None
    by: list[str]
    where: Sql | None
    missing_values: list[MissingValue] = []
    survey: Survey | None = None
    # By number. A spec that names no row is written without these two.
    skip_rows: list[RowNumber] = Field([], exclude_if=operator.not_)
    keep_rows: list[RowNumber] = Field([], exclude_if=operator.not_)

    @classmethod
    def checked(cls, source: str, **fields: Any) -> Self:
        """`source` says in messages where the estimates were defined."""
        question = validate(fields, cls, "The options")
        question.check(source)
        return question

    @property
    def design_columns(self) -> list[str]:
        """The columns that options name, as against those in expressions."""
        names = [*self.cluster, *self.by]
        for name in (self.strata, self.weight, self.inclusion_probability):
            if name:
                names.append(name)
        if self.survey and isinstance(self.survey.population_size, str):
            names.append(self.survey.population_size)
        return names

    @property
    def has_weights(self) -> bool:
        return bool(self.weight or self.inclusion_probability)

    def check(self, source: str) -> None:
        if self.weight and self.inclusion_probability:
            raise InputError(
                "Give a weight or an inclusion probability, not both: one is the other's inverse."
            )
        if both := set(self.skip_rows) & set(self.keep_rows):
            raise InputError(f"Row {min(both)} is in both --skip-row and --keep-row. Name it in one.")
        if self.survey:
            self.survey.check(bool(self.strata), self.has_weights)
        count = len(self.estimates)
        if count == 0:
            raise InputError("There is nothing to estimate. Give --estimates FILE.toml, or --mean COLUMN.")
        if count > MAX_RESULTS:
            raise InputError(f"{source}: {count:,} estimates is over the limit of {MAX_RESULTS:,}.")
        self._check_names(source)
        self.differences(source)

    def _check_names(self, source: str) -> None:
        uses = Counter(name for name, _ in self.estimates)
        problems = Problems()
        for name, definition in self.estimates:
            if uses[name] > 1:
                problems.add(InputError(f"{source}: two estimates are called {name!r}. Rename one."))
            for side in definition.of or ():
                if side not in uses:
                    hint = nearest(side, uses)
                    problems.add(InputError(f"{source}, [{name}], of: there is no estimate {side!r}.{hint}"))
        problems.raise_any()

    def differences(self, source: str = "estimates") -> dict[str, tuple[str, str]]:
        """The sides of each difference, with a difference of differences after its sides."""
        sides = {}
        for name, definition in self.estimates:
            if definition.of:
                sides[name] = definition.of
        try:
            order = list(graphlib.TopologicalSorter(sides).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise InputError(f"{source}, [{cycle[0]}], of: a difference cannot contain itself.") from None

        in_order = {}
        depths = dict.fromkeys(order, 0)
        for name in order:
            if name not in sides:
                continue
            first, second = sides[name]
            in_order[name] = (first, second)
            depths[name] = 1 + max(depths[first], depths[second])
            if depths[name] > MAX_NESTED_DIFFERENCES:
                raise InputError(
                    f"{source}, [{name}], of: differences nest more than {MAX_NESTED_DIFFERENCES} deep."
                )
        return in_order


class Parameters(BaseModel, frozen=True):
    question: Question
    settings: BootstrapSettings
