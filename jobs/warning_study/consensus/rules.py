"""The registered rules that turn one clip's ratings into its label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean

from jobs.notes import Note
from jobs.warning_study.consensus import wordings
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Rated
from jobs.warning_study.streams.timeline import ticks

TASKS = ("prefix", "event")


class Status(StrEnum):
    AGREED = "agreed"
    SINGLE = "one rating"
    ADJUDICATED = "adjudicated"
    UNRATED = "needs rating"
    DISPUTED = "needs adjudication"


@dataclass(frozen=True)
class Finding:
    """What one task says about one clip."""

    status: Status
    value: bool | None = None
    onset: float | None = None
    censored: bool = False
    reason: Note | None = None  # why it is unrated or disputed
    doubtful_type: str | None = None  # of an event whose word is not declared, and which has no onset


@dataclass(frozen=True)
class Label:
    clip_id: str
    prefix: Finding
    event: Finding
    records: int

    @property
    def by_task(self) -> dict[str, Finding]:
        return {"prefix": self.prefix, "event": self.event}

    @property
    def onset(self) -> float | None:
        """The prefix raters' onset comes first, since they saw what came before the anchor."""
        if self.prefix.onset is not None:
            return self.prefix.onset
        return self.event.onset

    @property
    def censored(self) -> bool:
        return self.prefix.onset is None and self.event.censored


def with_event_raters_onset(label: Label) -> Label:
    """For the repaired design, in which the onset decides the span that counts an event.

    A prefix rater's concern may start in an earlier span, whose clip ends before the event begins.
    """
    return replace(label, prefix=replace(label.prefix, onset=None))


def label(rated: Rated, tolerance: float) -> Label:
    """`tolerance` is the seconds by which two event raters' onsets may differ."""
    return Label(
        clip_id=rated.clip.clip_id,
        prefix=_prefix_finding(rated),
        event=_event_finding(rated, tolerance),
        records=len(rated.current),
    )


def _prefix_finding(rated: Rated) -> Finding:
    ratings = rated.of_task("prefix")
    if len(ratings) < 2:
        return Finding(Status.UNRATED, reason=wordings.FEW_PREFIX_RATINGS(ratings=len(ratings)))

    answers = {rating.warranted for rating in ratings}
    onset = _mean(rating.prefix_onset for rating in ratings)
    if len(answers) == 1 and None not in answers:
        return Finding(Status.AGREED, answers.pop(), onset)

    ruling = rated.rulings.get("prefix")
    if ruling is None:
        reason = wordings.UNSURE() if None in answers else wordings.RATERS_DISAGREE()
        return Finding(Status.DISPUTED, onset=onset, reason=reason)
    if ruling.record.onset_interval_s is not None:
        onset = ruling.prefix_onset
    return Finding(Status.ADJUDICATED, ruling.warranted, onset)


def _event_finding(rated: Rated, tolerance: float) -> Finding:
    ratings = rated.of_task("event")
    if not ratings:
        return Finding(Status.UNRATED, reason=wordings.NO_EVENT_RATING())

    reason = event_dispute(ratings, tolerance)
    if reason is None:
        status = Status.AGREED if len(ratings) > 1 else Status.SINGLE
        return _settled(status, ratings)

    ruling = rated.rulings.get("event")
    if ruling is None:
        return Finding(Status.DISPUTED, reason=reason)
    if ruling.is_late:
        return Finding(Status.DISPUTED, reason=wordings.LATE_ONSET())
    if ruling.is_unsure:
        return Finding(Status.ADJUDICATED)
    return _settled(Status.ADJUDICATED, [ruling])


def event_dispute(ratings: Sequence[Rating], tolerance: float) -> Note | None:
    """Why these ratings of what followed a clip's anchor give no label, or None if they give one."""
    if any(rating.is_unsure for rating in ratings):
        return wordings.UNSURE()
    if any(rating.is_late for rating in ratings):
        return wordings.LATE_ONSET()

    types = {rating.event_types for rating in ratings}
    if len(types) > 1:
        return wordings.TYPES_DIFFER()

    onsets = [rating.event_onset for rating in ratings]
    given = [ticks(onset) for onset in onsets if onset is not None]
    if not given:
        return None
    if len(given) < len(onsets) or max(given) - min(given) > ticks(tolerance):
        return wordings.ONSETS_DIFFER()
    return None


def _settled(status: Status, ratings: Sequence[Rating]) -> Finding:
    return Finding(
        status=status,
        value=ratings[0].is_event,
        onset=_mean(rating.event_onset for rating in ratings),
        censored=any(rating.is_ongoing for rating in ratings),
        doubtful_type=ratings[0].doubtful_type,
    )


def _mean(onsets: Iterable[float | None]) -> float | None:
    given = [onset for onset in onsets if onset is not None]
    return round(fmean(given), 6) if given else None
