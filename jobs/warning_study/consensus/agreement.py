"""How well the raters agree before adjudication, against the study's gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from jobs.stats import BootstrapSettings, Sample, estimate
from jobs.warning_study.consensus.ratings import Rated, Rating
from jobs.warning_study.protocol.study import Labels
from jobs.warning_study.streams.timeline import TICKS_A_SECOND, ticks

Status = Literal["met", "not met", "not measured"]
Pair = tuple[Rated, Rating, Rating]
ROUNDING = 1e-12  # a kappa of exactly 0.6 must not miss its gate by a last bit


@dataclass(frozen=True)
class Check:
    measure: str
    value: float | None
    n: int
    at_least: float | None = None
    at_most: float | None = None

    @property
    def status(self) -> Status | None:
        if self.at_least is None and self.at_most is None:
            return None
        if self.value is None:
            return "not measured"
        is_low = self.at_least is not None and self.value < self.at_least - ROUNDING
        return "not met" if is_low or (self.at_most is not None and self.value > self.at_most) else "met"

    @property
    def limit(self) -> str | None:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}"
        return None if self.at_most is None else f"≤ {self.at_most:g}"


def _kappa(answers: Sequence[tuple[object, object]]) -> tuple[float | None, int]:
    if not answers:
        return None, 0
    sample = Sample.of_clusters(len(answers))
    kappa = sample.kappa([str(first) for first, _ in answers], [str(second) for _, second in answers])
    found = estimate(sample.design, {"kappa": kappa}, BootstrapSettings(resamples=2, method="percentile"))
    return found["kappa"].estimate, len(answers)


def _median_gap(onsets: Sequence[tuple[float | None, float | None]]) -> tuple[float | None, int]:
    gaps = [abs(ticks(a) - ticks(b)) for a, b in onsets if a is not None and b is not None]
    return (median(gaps) / TICKS_A_SECOND if gaps else None), len(gaps)


def _share(flags: Sequence[bool]) -> tuple[float | None, int]:
    return (fmean(flags) if flags else None), len(flags)


def _prefix_pairs(clips: Sequence[Rated]) -> list[Pair]:
    return [(each, each.prefix[0], each.prefix[1]) for each in clips if len(each.prefix) > 1]


def _outcome_pairs(clips: Sequence[Rated]) -> list[Pair]:
    pairs = []
    for each in (each for each in clips if each.event):
        second = [rating for rating in each.outcome if rating.rater != each.event[0].rater]
        pairs += [(each, each.event[0], rating) for rating in second[:1]]
    return pairs


def _event_pairs(clips: Sequence[Rated]) -> list[Pair]:
    """Two event records where a clip has them, and else its event record and its second outcome rating."""
    twice = [(each, each.event[0], each.event[1]) for each in clips if len(each.event) > 1]
    return twice + _outcome_pairs([each for each in clips if len(each.event) == 1])


def _warranted_kappa(clips: Sequence[Rated]) -> tuple[float | None, int]:
    answers = [(first.warranted, second.warranted) for _, first, second in _prefix_pairs(clips)]
    return _kappa([pair for pair in answers if None not in pair])


def _type_kappa(pairs: Sequence[Pair]) -> tuple[float | None, int]:
    return _kappa(
        [(sorted(first.event_type or ()), sorted(second.event_type or ())) for _, first, second in pairs]
    )


def _event_gap(pairs: Sequence[Pair]) -> tuple[float | None, int]:
    return _median_gap([(a.event_onset(rated.clip.t), b.event_onset(rated.clip.t)) for rated, a, b in pairs])


def _unsure(clips: Sequence[Rated]) -> tuple[float | None, int]:
    return _share([rating.warranted is None for each in clips for rating in each.prefix])


def gates(clips: Sequence[Rated], settings: Labels) -> list[Check]:
    prefix_onsets = [(first.prefix_onset, second.prefix_onset) for _, first, second in _prefix_pairs(clips)]
    events = _event_pairs(clips)
    return [
        Check("warranted_kappa", *_warranted_kappa(clips), at_least=settings.kappa_gate),
        Check("event_type_kappa", *_type_kappa(events), at_least=settings.kappa_gate),
        Check("prefix_onset_median_gap", *_median_gap(prefix_onsets), at_most=settings.onset_gate),
        Check("event_onset_median_gap", *_event_gap(events), at_most=settings.onset_gate),
    ]


def second_rating(clips: Sequence[Rated]) -> list[Check]:
    pairs = _outcome_pairs(clips)
    events = [(first.is_event, second.is_event) for _, first, second in pairs]
    return [
        Check("outcome_event_agreement", *_share([first == second for first, second in events])),
        Check("outcome_event_kappa", *_kappa(events)),
        Check("outcome_type_kappa", *_type_kappa(pairs)),
        Check("outcome_onset_median_gap", *_event_gap(pairs)),
        Check("unsure_share", *_unsure(clips)),
    ]


def interim(clips: Sequence[Rated], settings: Labels) -> list[Check]:
    """The pause rule, on the first clips after calibration to get both prefix ratings. Empty until due."""
    done = [each for each in clips if each.completed is not None and not each.clip.calibration]
    first = sorted(done, key=lambda each: each.completed or 0)[: settings.interim_clips]
    if len(first) < settings.interim_clips:
        return []
    return [
        Check("interim_warranted_kappa", *_warranted_kappa(first), at_least=settings.pause_kappa),
        Check("interim_event_type_kappa", *_type_kappa(_event_pairs(first)), at_least=settings.pause_kappa),
        Check("interim_unsure_share", *_unsure(first), at_most=settings.pause_unsure),
    ]
