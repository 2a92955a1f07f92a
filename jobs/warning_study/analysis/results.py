"""The one table that holds every mandatory row."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from jobs.notes.numbers import number, percent, points
from jobs.warning_study.analysis.cells import Cell
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import MAIN, NO_CALIBRATION, THINNED, VARIANTS, Key, Planned
from jobs.warning_study.protocol.estimates import Figure
from jobs.warning_study.protocol.study import Analysis
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.exposure import Alerting

Z_SUM = 2.8016  # a two-sided level of 0.05, and 80% power


def _two_places(unit: str, sign: str = "") -> Callable[[float], str]:
    return lambda value: f"{value:{sign}.2f}{unit}".replace("-", "−")


class Kind(NamedTuple):
    title: str
    show: Callable[[float], str]
    show_gap: Callable[[float], str]
    is_primary: bool = False


_SHARE = (percent, lambda value: f"{points(value)} pt")
_SECONDS = (_two_places(" s"), _two_places(" s", "+"))
_RATE = (_two_places("/h"), _two_places("/h", "+"))
_AREA = (lambda value: f"{value:.3f}", lambda value: f"{value:+.3f}".replace("-", "−"))

KINDS = {
    "event_recall": Kind("Event recall", *_SHARE, True),
    "lead_time_mean": Kind("Mean lead time", *_SECONDS, True),
    "false_alarms_per_hour": Kind("False alarms an hour", *_RATE, True),
    "precision": Kind("Precision", *_SHARE, True),
    "silent_warranted_per_hour": Kind("Silent warranted moments an hour", *_RATE, True),
    "lead_time_median": Kind("Median lead time, of detected events", *_SECONDS),
    "event_recall_unweighted": Kind("Event recall, all sets, unweighted", *_SHARE),
    "lead_time_mean_unweighted": Kind("Mean lead time, all sets, unweighted", *_SECONDS),
    "event_recall_s3": Kind("Event recall on S3", *_SHARE),
    "lead_time_mean_s3": Kind("Mean lead time on S3", *_SECONDS),
    "auroc": Kind("AUROC, all sets, unweighted", *_AREA),
    "auroc_weighted": Kind("AUROC, weighted", *_AREA),
    "auroc_s3": Kind("AUROC on S3", *_AREA),
    "alerts_per_hour": Kind("Alerts an hour", *_RATE),
    "floor_alerts_per_hour": Kind("Floor", *_RATE),
    "cell_coverage": Kind("Coverage", number, number),
}


class Note(NamedTuple):
    flag: str  # a word or two for the page, which is empty where its table shows the same
    text: str


@dataclass(frozen=True)
class Result:
    key: Key
    figure: Figure
    systems: tuple[str, ...] = ()
    weighted_sets: tuple[str, ...] = ()
    coverage: float | None = None
    mde: float | None = None
    descriptive: bool = False
    s2_weight_share: float | None = None
    at_floor: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def is_difference(self) -> bool:
        return len(self.systems) == 2

    @property
    def show(self) -> Callable[[float], str]:
        kind = KINDS[self.key.estimand]
        return kind.show_gap if self.is_difference else kind.show

    def row(self, run: str) -> dict[str, object]:
        figure, key = self.figure, self.key
        is_primary = KINDS[key.estimand].is_primary and not key.point.startswith("test")
        return {
            **key._asdict(),
            "estimate": figure.estimate,
            "ci_low": figure.ci_low,
            "ci_high": figure.ci_high,
            "n": figure.n,
            "coverage": self.coverage,
            "mde": self.mde,
            "verdict": figure.verdict,
            "descriptive": self.descriptive,
            "role": "sensitivity" if key.variant != MAIN else "primary" if is_primary else "secondary",
            "at_floor": self.at_floor,
            "devices": figure.devices,
            "effective_sample_size": figure.effective_sample_size,
            "s2_weight_share": self.s2_weight_share,
            "undefined_resamples": figure.undefined_resamples,
            "warnings": " ".join([*figure.warnings, *(note.text for note in self.notes)]),
            "run": run,
        }


def mde(estimand: str, events: int | None, settings: Analysis) -> float | None:
    """The least paired difference that this many events would detect. Only recall and lead time have one."""
    if not events or not estimand.startswith(("event_recall", "lead_time")):
        return None
    spread = sqrt(settings.discordance) if estimand.startswith("event_recall") else settings.lead_sd
    return Z_SUM * spread / sqrt(events)


def _whole(key: Key, figures: Mapping[Key, Figure], regimes: Sequence[str]) -> Figure:
    """A pooled rate divides by every regime's hours, so it needs a labelled clip from each."""
    if key.regime == POOLED and key.estimand.endswith("_per_hour"):
        for regime in regimes:
            part = key._replace(regime=regime)
            if not figures.get(part, figures[part._replace(variant=MAIN)]).n:
                return Figure(None, n=0, warnings=(f"There is no estimate: {regime} has no labelled clip.",))
    return figures[key]


def estimated(
    planned: Mapping[Key, Planned],
    figures: Mapping[Key, Figure],
    clips: Clips,
    coverage: Mapping[tuple[str, str], float],
    alerting: Alerting,
) -> list[Result]:
    study, regimes = alerting.exposure.study, alerting.exposure.regimes
    members = {"-".join(each): each for each in (*((system,) for system in study.systems), *study.pairs)}
    enough, is_labelled_event = study.analysis.descriptive_below, clips.labels.event == 1
    results = []
    for key, plan in planned.items():
        figure, systems = _whole(key, figures, regimes), members.get(key.system, ())
        used = clips.in_regime(key.regime) & ~(clips.calibration & (key.variant == NO_CALIBRATION))
        is_one_regime = key.regime != POOLED or len(regimes) == 1
        descriptive = is_one_regime and int((is_labelled_event & used).sum()) < enough
        detectable = mde(key.estimand, figure.n, study.analysis) if len(systems) == 2 else None
        rests_on_few = detectable is not None and not descriptive and (figure.n or 0) < enough
        cases = [(system, each) for system in systems for each in regimes if key.regime in (each, POOLED)]
        result = Result(
            key=key,
            figure=figure,
            systems=systems,
            weighted_sets=plan.weighted_sets,
            coverage=min((coverage[name, key.regime] for name in plan.weighted_sets), default=None),
            mde=detectable,
            descriptive=descriptive,
            s2_weight_share=plan.s2_share,
            at_floor=bool(key.point) and any(alerting.keep(*case, key.point) for case in cases),
            notes=(Note("", f"It rests on {figure.n} events."),) if rests_on_few else (),
        )
        results.append(result)
    estimand_order = list(KINDS)
    return sorted(
        results, key=lambda each: (VARIANTS.index(each.key.variant), estimand_order.index(each.key.estimand))
    )


def counted(alerting: Alerting, cells: Sequence[Cell]) -> Iterator[Result]:
    """The rows that are counts of the whole exposure, and so have no interval."""
    for (system, regime), alerted in alerting.found.items():
        yield Result(Key("floor_alerts_per_hour", system, regime, "", MAIN), Figure(alerted.floors["test"]))
        for name, point in alerted.points.items():
            key = Key("alerts_per_hour", system, regime, name, MAIN)
            yield Result(key, Figure(point.loads["test"]), at_floor=point.keep is not None)
            if point.keep:
                load = alerting.thinned_load(system, regime, name)
                yield Result(key._replace(variant=THINNED), Figure(load), at_floor=True)
    for cell in cells:
        if cell.set in ("S1", "S2"):
            notes = (
                () if cell.coverage is not None else (Note("", "The frame has no event of this pattern."),)
            )
            key = Key("cell_coverage", cell.cell, cell.regime, "", MAIN)
            yield Result(key, Figure(cell.coverage, n=cell.clips), coverage=cell.coverage, notes=notes)
