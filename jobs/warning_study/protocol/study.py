"""`study.toml`: everything that a study fixes before its clips are rated."""

from itertools import combinations, product
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from jobs.formats.documents import Document, nearest
from jobs.formats.tables.header import folded
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.protocol.values import (
    Count,
    Hash,
    Name,
    Names,
    Positive,
    Seconds,
    Seed,
    Share,
)

Split = Literal["val", "test"]
Pair = tuple[str, str]  # two systems, whose difference is the first minus the second
SPLITS: tuple[Split, Split] = ("val", "test")
SCORE_COLUMNS = ("split", "regime", "device", "route", "t", "speed")
DEFAULT_STEP = 0.2
MAX_SYSTEMS = 8


class Point(NamedTuple):
    """An operating point: an alert load, and the split that its thresholds are fitted on."""

    split: Split
    rate: float

    @property
    def name(self) -> str:
        return f"{self.split}{self.rate:g}"


class Preregistration(Document, frozen=True):
    path: str
    sha256: Hash | None = None  # a draft has none yet: it may have to quote the thresholds and the manifest


class Pins(Document, frozen=True):
    scores: Hash | None = None
    thresholds: Hash | None = None
    exclude: Hash | None = None
    candidates: Hash | None = None
    manifest: Hash | None = None
    state_frame: Hash | None = None
    state_manifest: Hash | None = None


class Alerts(Document, frozen=True):
    rates: Annotated[list[Positive], Field(min_length=1, max_length=8)] = [10, 20]
    cooldown: Seconds = 60
    step: Annotated[float, Field(ge=0.001, le=3600)] | None = None
    iterations: Annotated[int, Field(ge=1, le=200)] = 24
    thinning_replicates: Annotated[int, Field(ge=1, le=2000)] = 200

    @field_validator("rates")
    @classmethod
    def _in_order(cls, rates: list[float]) -> list[float]:
        if len({f"{rate:g}" for rate in rates}) < len(rates):
            raise ValueError("a rate is listed twice")
        return sorted(rates)


class Analysis(Document, frozen=True):
    before_onset: Seconds = 10
    after_onset: Seconds = 3
    descriptive_below: Count = 60
    discordance: Share = 0.4
    lead_sd: Positive = 3
    rows_per_moment: Positive = 125


class Study(Document, frozen=True):
    systems: Annotated[Names, Field(max_length=MAX_SYSTEMS)] = []
    baseline: Name | None = None
    regimes: Names = []
    seed: Seed = 0
    resamples: Annotated[int, Field(ge=2, le=1_000_000)] = 2000
    preregistration: Preregistration
    pins: Pins = Pins()
    hours: dict[Split, dict[Name, Positive]] = {}
    alerts: Alerts = Alerts()
    sampling: Sampling = Sampling()
    labels: Labels = Labels()
    analysis: Analysis = Analysis()
    state: State = State()

    @property
    def points(self) -> list[Point]:
        """The val points by rising load, and then the test points."""
        return [Point(split, rate) for split, rate in product(SPLITS, self.alerts.rates)]

    @property
    def primary_points(self) -> list[Point]:
        return [point for point in self.points if point.split == "val"]

    @property
    def point_names(self) -> list[str]:
        return [point.name for point in self.points]

    @property
    def comparator(self) -> str:
        return self.baseline or self.systems[-1]

    @property
    def pairs(self) -> list[Pair]:
        """Every two systems, with the baseline always on the right of the minus sign."""
        baseline_last = sorted(self.systems, key=lambda system: system == self.comparator)
        return list(combinations(baseline_last, 2))

    @property
    def everyone_who_rates(self) -> list[str]:
        return [*self.labels.raters, *self.state.raters, self.labels.owner]

    def is_rater(self, name: str) -> bool:
        raters = [rater.casefold() for rater in self.everyone_who_rates]
        return name.casefold() in raters

    def quota(self, cell: str) -> int:
        """The S1 clips that each regime draws from a cell. Cells where systems disagree get more."""
        members = set(cell.split("+"))
        for name, clips in self.sampling.allocation.items():
            if members_of(name) == members:
                return clips
        if len(members) == 1:
            return 14
        if len(members) == len(self.systems):
            return 6
        return 10 if self.comparator in members else 12

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        self._check_systems()
        self._check_allocation()
        if self.sampling.is_repaired and self.sampling.span > self.labels.clip_after:
            raise ValueError(
                f"sampling.span is {self.sampling.span:g} s, and a rater sees only the "
                f"{self.labels.clip_after:g} s of labels.clip_after. Shorten the span"
            )
        for rater in self.everyone_who_rates:
            if self.labels.is_adjudicator(rater):
                raise ValueError(f"the rater {rater!r} would pass for an adjudicator. Rename one of them")
        return self

    def _check_systems(self) -> None:
        columns = set(SCORE_COLUMNS)
        for system in self.systems:
            if "+" in system or folded(system) in columns:
                raise ValueError(f"systems: {system!r} holds a + or names another column. Rename it")
            columns.add(folded(system))
        if self.baseline:
            self._require_system("baseline", self.baseline)

        differences = ["-".join(pair) for pair in self.pairs]
        names = [*self.systems, *differences]
        if len(set(names)) < len(names):
            raise ValueError("systems: with these hyphens, two differences would share a name. Rename one")

    def _check_allocation(self) -> None:
        seen = []
        for cell in self.sampling.allocation:
            members = members_of(cell)
            for system in sorted(members):
                self._require_system("sampling.allocation", system)
            if members in seen:
                raise ValueError("sampling.allocation: a cell is listed twice")
            seen.append(members)

    def _require_system(self, setting: str, system: str) -> None:
        if system not in self.systems:
            hint = nearest(system, self.systems)
            raise ValueError(f"{setting}: {system!r} is not in systems.{hint}")


def members_of(cell: str) -> set[str]:
    """The systems of a cell such as `A+C`."""
    return {system.strip() for system in cell.split("+")}
