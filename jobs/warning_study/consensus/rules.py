"""From one clip's records to its label."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from jobs.warning_study.consensus.ratings import Rated, Rating
from jobs.warning_study.streams.timeline import ticks


class Status(StrEnum):
    AGREED = "agreed"
    SINGLE = "one rating"
    ADJUDICATED = "adjudicated"
    UNRATED = "needs rating"
    DISPUTED = "needs adjudication"


@dataclass(frozen=True)
class Outcome:
    """What one task says about one clip."""

    status: Status
    value: bool | None = None
    onset: float | None = None
    censored: bool = False
    reason: str = ""


@dataclass(frozen=True)
class Label:
    clip_id: str
    prefix: Outcome
    event: Outcome
    records: int

    @property
    def onset(self) -> float | None:
        return self.event.onset if self.prefix.onset is None else self.prefix.onset

    @property
    def censored(self) -> bool:
        return self.prefix.onset is None and self.event.censored


def _mean(onsets: Iterable[float | None]) -> float | None:
    given = [onset for onset in onsets if onset is not None]
    return round(fmean(given), 6) if given else None


def prefix_outcome(rated: Rated) -> Outcome:
    answers = {rating.warranted for rating in rated.prefix}
    onset = _mean(rating.prefix_onset for rating in rated.prefix)
    if len(rated.prefix) < 2:
        return Outcome(Status.UNRATED, reason=f"{len(rated.prefix)} of 2 prefix ratings")
    if len(answers) == 1 and None not in answers:
        return Outcome(Status.AGREED, answers.pop(), onset)
    if ruling := rated.rulings.get("prefix"):
        ruled = onset if ruling.onset_interval_s is None else ruling.prefix_onset
        return Outcome(Status.ADJUDICATED, ruling.warranted, ruled)
    return Outcome(Status.DISPUTED, onset=onset, reason="unsure" if None in answers else "raters disagree")


def event_outcome(rated: Rated, tolerance: float) -> Outcome:
    def settled(status: Status, ratings: list[Rating]) -> Outcome:
        onset = _mean(rating.event_onset(rated.clip.t) for rating in ratings)
        return Outcome(status, ratings[0].is_event, onset, any(rating.is_ongoing for rating in ratings))

    if not rated.event:
        return Outcome(Status.UNRATED, reason="no event rating")
    onsets = [rating.event_onset(rated.clip.t) for rating in rated.event]
    given = [ticks(onset) for onset in onsets if onset is not None]
    if len({rating.event_type for rating in rated.event}) > 1:
        reason = "event types differ"
    elif given and (len(given) < len(onsets) or max(given) - min(given) > ticks(tolerance)):
        reason = "onsets differ"
    else:
        return settled(Status.AGREED if len(rated.event) > 1 else Status.SINGLE, rated.event)
    if ruling := rated.rulings.get("event"):
        return settled(Status.ADJUDICATED, [ruling])
    return Outcome(Status.DISPUTED, reason=reason)


def label(rated: Rated, tolerance: float) -> Label:
    records = len([*rated.prefix, *rated.event, *rated.outcome, *rated.rulings])
    return Label(rated.clip.clip_id, prefix_outcome(rated), event_outcome(rated, tolerance), records)
