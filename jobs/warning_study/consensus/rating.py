"""What one record says about its clip, by the registered rules."""

from dataclasses import dataclass

from jobs.warning_study.consensus.record import NO_EVENT, WARRANTED, RatingRecord
from jobs.warning_study.protocol.clip import Clip


@dataclass(frozen=True)
class Rating:
    record: RatingRecord
    line: int
    clip: Clip

    @property
    def rater(self) -> str:
        return self.record.rater

    @property
    def task(self) -> str:
        return self.record.task

    @property
    def warranted(self) -> bool | None:
        """None where the rater is unsure."""
        return WARRANTED[self.record.prompt_warranted_now or "Q"]

    @property
    def prefix_onset(self) -> float | None:
        """The start of the rater's interval, if their concern lasts until the anchor."""
        record = self.record
        if record.onset_interval_s is None:
            return None
        if record.compatibility in ("briefly", "sustained") and record.concern_persists == "ongoing":
            return record.onset_interval_s[0]
        return None

    @property
    def event_types(self) -> frozenset[str]:
        return self.record.event_type or frozenset()

    @property
    def is_event(self) -> bool:
        return self.event_types != NO_EVENT

    @property
    def is_ongoing(self) -> bool:
        """The event began before the rater's clip did, so its onset is censored."""
        return self.is_event and self.record.ongoing_at_anchor == "yes"

    @property
    def event_onset(self) -> float | None:
        if self.is_ongoing:
            return self.clip.t
        return self.record.event_onset_s if self.is_event else None
