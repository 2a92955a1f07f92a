"""The one table that holds every mandatory row, with what the registration puts beside each figure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

from jobs.notes import Note, Wording
from jobs.warning_study.analysis import keys, wordings
from jobs.warning_study.analysis.cells import Cell
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import systems_at_floor
from jobs.warning_study.analysis.formulas import Planned
from jobs.warning_study.analysis.keys import KINDS, Key, name_of
from jobs.warning_study.protocol.clip import NATURAL_SETS
from jobs.warning_study.protocol.estimates import Figure
from jobs.warning_study.protocol.study import Analysis, Study
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.alerting import Alerting

Z_SUM = 2.8016  # a two-sided level of 0.05, and 80% power


@dataclass(frozen=True)
class Result:
    key: Key
    figure: Figure
    systems: tuple[str, ...] = ()
    weighted_sets: tuple[str, ...] = ()
    coverage: float | None = None
    mde: float | None = None  # the minimum detectable effect
    descriptive: bool = False  # its regime has too few events, by the registered rule
    s2_weight_share: float | None = None
    unseen: float = 0.0  # as in `Planned`
    at_floor: bool = False
    notes: tuple[Note, ...] = ()  # about the design; those about the interval are the figure's

    @property
    def is_difference(self) -> bool:
        return len(self.systems) == 2

    @property
    def unit(self) -> Wording:
        unit = KINDS[self.key.estimand].unit
        return unit.gap if self.is_difference else unit.level

    def show(self, value: float) -> Note:
        return self.unit(value=value)

    def shown_mde(self) -> Note | None:
        if not self.mde:
            return None
        return KINDS[self.key.estimand].unit.effect(value=self.mde)

    @property
    def role(self) -> str:
        if self.key.variant != keys.MAIN:
            return "sensitivity"
        if KINDS[self.key.estimand].is_primary and not self.key.point.startswith("test"):
            return "primary"
        return "secondary"

    def row(self, run: str) -> dict[str, object]:
        figure = self.figure
        return {
            **self.key._asdict(),
            "estimate": figure.estimate,
            "ci_low": figure.ci_low,
            "ci_high": figure.ci_high,
            "n": figure.n,
            "coverage": self.coverage,
            "mde": self.mde,
            "verdict": figure.verdict,
            "descriptive": self.descriptive,
            "role": self.role,
            "at_floor": self.at_floor,
            "devices": figure.devices,
            "effective_sample_size": figure.effective_sample_size,
            "s2_weight_share": self.s2_weight_share,
            "undefined_resamples": figure.undefined_resamples,
            "warnings": [*figure.warnings, *self.notes],
            "run": run,
            "interval_method": figure.interval_method,
        }


Results = Mapping[Key, Result]


def mde(estimand: str, events: float | None, settings: Analysis) -> float | None:
    """The least paired difference that this many events would detect. Only recall and lead time have one."""
    if not events:
        return None
    if estimand.startswith("event_recall"):
        spread = sqrt(settings.discordance)
    elif estimand.startswith("lead_time"):
        spread = settings.lead_sd
    else:
        return None
    return Z_SUM * spread / sqrt(events)


def estimated(
    planned: Mapping[Key, Planned],
    figures: Mapping[Key, Figure],
    clips: Clips,
    coverage: Mapping[tuple[str, str], float],
    alerting: Alerting,
) -> list[Result]:
    """The rows that have an interval. `coverage` is by set and regime."""
    study = alerting.study
    systems_named = _systems_by_name(study)
    results = []
    for key, plan in planned.items():
        figure = _figure_of(key, figures, alerting.regimes)
        systems = systems_named.get(key.system, ())
        descriptive = _is_descriptive(key, clips, alerting)
        coverages = [coverage[name, key.regime] for name in plan.weighted_sets]
        at_floor = systems_at_floor(alerting, key.regime, key.point) if key.point else set()

        detectable = None
        if len(systems) == 2:
            events = figure.effective_sample_size if clips.has_spans else figure.n
            detectable = mde(key.estimand, events, study.analysis)
        # The registered rule counts all of a regime's events, and a row may use far fewer of them.
        notes = []
        has_few_events = (figure.n or 0) < study.analysis.descriptive_below
        if detectable is not None and has_few_events and not descriptive:
            notes.append(wordings.FEW_EVENTS(events=figure.n))

        result = Result(
            key=key,
            figure=figure,
            systems=systems,
            weighted_sets=plan.weighted_sets,
            coverage=min(coverages, default=None),
            mde=detectable,
            descriptive=descriptive,
            s2_weight_share=plan.s2_share,
            unseen=plan.unseen,
            at_floor=not at_floor.isdisjoint(systems),
            notes=tuple(notes),
        )
        results.append(result)
    return sorted(results, key=_order)


def _order(result: Result) -> tuple[int, int]:
    variant = keys.VARIANTS.index(result.key.variant)
    estimand = list(KINDS).index(result.key.estimand)
    return variant, estimand


def _systems_by_name(study: Study) -> dict[str, tuple[str, ...]]:
    """A system's own name may hold a hyphen, so the name of a difference cannot just be split."""
    named: dict[str, tuple[str, ...]] = {system: (system,) for system in study.systems}
    for pair in study.pairs:
        named[name_of(pair)] = pair
    return named


def _figure_of(key: Key, figures: Mapping[Key, Figure], regimes: Sequence[str]) -> Figure:
    """A pooled rate divides by every regime's hours, so it is undefined if one has no labelled clip."""
    if key.regime == POOLED and key.estimand.endswith("_per_hour"):
        for regime in regimes:
            part = key._replace(regime=regime)
            if part not in figures:  # not every variant has rows in every regime
                part = part._replace(variant=keys.MAIN)
            if not figures[part].n:
                return Figure(None, n=0, warnings=(wordings.REGIME_UNLABELLED(regime=regime),))
    return figures[key]


def _is_descriptive(key: Key, clips: Clips, alerting: Alerting) -> bool:
    """The registered rule: a single regime's row is descriptive if the regime has few labelled events."""
    if key.regime == POOLED and len(alerting.regimes) > 1:
        return False
    is_event = clips.is_counted_event if clips.has_spans else clips.labels.event == 1
    is_counted = clips.in_regime(key.regime) & is_event
    if key.variant == keys.NO_CALIBRATION:
        is_counted &= ~clips.calibration
    return int(is_counted.sum()) < alerting.study.analysis.descriptive_below


def counted(alerting: Alerting, cells: Sequence[Cell]) -> Iterator[Result]:
    """The rows that are counts of the whole exposure, and so have no interval."""
    for system, regime in alerting.exposure.cases:
        yield from _loads(alerting, system, regime)

    for cell in cells:
        if cell.set not in NATURAL_SETS:
            continue
        yield Result(
            key=Key("cell_coverage", cell.cell, cell.regime),
            figure=Figure(cell.coverage, n=cell.clips),
            coverage=cell.coverage,
            notes=(wordings.EMPTY_PATTERN(),) if cell.coverage is None else (),
        )


def _loads(alerting: Alerting, system: str, regime: str) -> Iterator[Result]:
    alerted = alerting.found[system, regime]
    floor = Figure(alerted.floors["test"])
    yield Result(Key("floor_alerts_per_hour", system, regime), floor)

    for point, found in alerted.points.items():
        key = Key("alerts_per_hour", system, regime, point)
        is_at_floor = alerting.is_at_floor(system, regime, point)
        yield Result(key, Figure(found.loads["test"]), at_floor=is_at_floor)
        if is_at_floor:
            load = Figure(alerting.thinned_load(system, regime, point))
            yield Result(key._replace(variant=keys.THINNED), load, at_floor=True)
