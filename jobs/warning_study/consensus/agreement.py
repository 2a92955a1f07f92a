"""How well the raters agree before adjudication, against the study's gates."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal, NamedTuple

from jobs.notes import Note
from jobs.rating.study import Measure
from jobs.stats import BootstrapSettings, Sample, estimate
from jobs.warning_study.consensus import wordings
from jobs.warning_study.consensus.pairs import Pair, event_pairs, outcome_pairs, prefix_pairs
from jobs.warning_study.consensus.ratings import Rated
from jobs.warning_study.protocol.estimates import REGISTERED_METHOD
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.streams.timeline import TICKS_A_SECOND, ticks

Status = Literal["met", "not met", "not measured"]
ROUNDING = 1e-12  # a kappa of exactly 0.6 must not miss its gate by a last bit


class Measured(NamedTuple):
    value: float | None = None
    n: int = 0


@dataclass(frozen=True)
class Check:
    """A measure of agreement, with its gate if it has one."""

    measure: str
    found: Measured
    at_least: float | None = None
    at_most: float | None = None

    @property
    def gate(self) -> str | None:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}"
        if self.at_most is not None:
            return f"≤ {self.at_most:g}"
        return None

    @property
    def failure(self) -> Note | None:
        value, n = self.found
        if value is None:
            return None
        if self.at_least is not None and value < self.at_least - ROUNDING:
            return wordings.TOO_LOW(measure=self.measure, value=value, n=n, limit=self.at_least)
        if self.at_most is not None and value > self.at_most:
            return wordings.TOO_HIGH(measure=self.measure, value=value, n=n, limit=self.at_most)
        return None

    @property
    def status(self) -> Status | None:
        if self.gate is None:
            return None
        if self.found.value is None:
            return "not measured"
        return "met" if self.failure is None else "not met"

    def as_measure(self) -> Measure:
        """As the rating server shows it to the owner."""
        return Measure(self.measure, self.found.value, self.found.n, self.gate or "", self.status or "")


def gates(clips: Sequence[Rated], settings: Labels) -> list[Check]:
    prefixes = prefix_pairs(clips)
    events = event_pairs(clips)
    return [
        Check("warranted_kappa", _warranted_kappa(prefixes), at_least=settings.kappa_gate),
        Check("event_type_kappa", _type_kappa(events), at_least=settings.kappa_gate),
        Check("prefix_onset_median_gap", _prefix_gap(prefixes), at_most=settings.onset_gate),
        Check("event_onset_median_gap", _event_gap(events), at_most=settings.onset_gate),
    ]


def second_rating(clips: Sequence[Rated]) -> list[Check]:
    """The event raters against the outcome raters. These measures have no gate."""
    pairs = outcome_pairs(clips)
    answers = [(first.is_event, second.is_event) for first, second in pairs]
    agrees = [first == second for first, second in answers]
    return [
        Check("outcome_event_agreement", _share(agrees)),
        Check("outcome_event_kappa", kappa_of(answers)),
        Check("outcome_type_kappa", _type_kappa(pairs)),
        Check("outcome_onset_median_gap", _event_gap(pairs)),
        Check("unsure_share", _unsure_share(clips)),
    ]


def interim(clips: Sequence[Rated], settings: Labels) -> list[Check]:
    """The pause rule, on the first clips after calibration to get both prefix ratings. Empty until due."""
    done = [rated for rated in clips if rated.completed and not rated.clip.calibration]
    if len(done) < settings.interim_clips:
        return []
    done.sort(key=lambda rated: rated.completed or 0)
    first = done[: settings.interim_clips]

    warranted_kappa = _warranted_kappa(prefix_pairs(first))
    type_kappa = _type_kappa(event_pairs(first))
    return [
        Check("interim_warranted_kappa", warranted_kappa, at_least=settings.pause_kappa),
        Check("interim_event_type_kappa", type_kappa, at_least=settings.pause_kappa),
        Check("interim_unsure_share", _unsure_share(first), at_most=settings.pause_unsure),
    ]


def _warranted_kappa(pairs: Sequence[Pair]) -> Measured:
    answers = [(first.warranted, second.warranted) for first, second in pairs]
    return kappa_of([pair for pair in answers if None not in pair])


def _type_kappa(pairs: Sequence[Pair]) -> Measured:
    """Each set of event types is one category."""
    answers = []
    for first, second in pairs:
        answers.append((sorted(first.event_types), sorted(second.event_types)))
    return kappa_of(answers)


def _prefix_gap(pairs: Sequence[Pair]) -> Measured:
    return _median_gap([(first.prefix_onset, second.prefix_onset) for first, second in pairs])


def _event_gap(pairs: Sequence[Pair]) -> Measured:
    return _median_gap([(first.event_onset, second.event_onset) for first, second in pairs])


def _unsure_share(clips: Sequence[Rated]) -> Measured:
    is_unsure = []
    for rated in clips:
        for rating in rated.of_task("prefix"):
            is_unsure.append(rating.warranted is None)
    return _share(is_unsure)


def kappa_of(answers: Sequence[tuple[object, object]]) -> Measured:
    if not answers:
        return Measured()
    firsts = [str(first) for first, _ in answers]
    seconds = [str(second) for _, second in answers]
    sample = Sample.of_clusters(len(answers))
    settings = BootstrapSettings(resamples=2, method=REGISTERED_METHOD)  # no interval is reported
    found = estimate(sample.design, {"kappa": sample.kappa(firsts, seconds)}, settings)
    return Measured(found["kappa"].estimate, len(answers))


def _median_gap(onsets: Sequence[tuple[float | None, float | None]]) -> Measured:
    """In seconds, over the pairs in which both raters gave an onset."""
    gaps = []
    for first, second in onsets:
        if first is not None and second is not None:
            gaps.append(abs(ticks(first) - ticks(second)))
    if not gaps:
        return Measured()
    return Measured(median(gaps) / TICKS_A_SECOND, len(gaps))


def _share(flags: Sequence[bool]) -> Measured:
    if not flags:
        return Measured()
    return Measured(fmean(flags), len(flags))
