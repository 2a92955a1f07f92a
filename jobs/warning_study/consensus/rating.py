"""What one record says about its clip, by the registered rules."""

import re
from dataclasses import dataclass
from functools import cached_property

from jobs.warning_study.consensus.record import WARRANTED, RatingRecord
from jobs.warning_study.consensus.vocabulary import Meaning, gives_onset, meaning_of
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.streams.timeline import ticks

_LIST_SEPARATOR = re.compile(r"\s*[,;]\s*")


@dataclass(frozen=True)
class Rating:
    record: RatingRecord
    line: int
    clip: Clip
    settings: Labels

    @property
    def rater(self) -> str:
        return self.record.rater

    @property
    def task(self) -> str:
        return self.record.task

    @cached_property
    def stated_onset(self) -> float | None:
        """The onset of the rater's concern or event, wherever it lies."""
        record = self.record
        if self.task != "prefix":
            return record.event_onset_s if self.is_event else None
        if record.onset_interval_s and gives_onset(record):
            return record.onset_interval_s[0]
        return None

    @property
    def onset_after_anchor(self) -> int:
        """In ticks, which are exact. It is negative before the anchor, and 0 where there is no onset."""
        if self.stated_onset is None:
            return 0
        return ticks(self.stated_onset) - ticks(self.clip.t)

    @property
    def is_late(self) -> bool:
        """The onset lies after the clip's end, where the rater cannot have seen it."""
        return self.onset_after_anchor > ticks(self.settings.clip_after)

    # Of a prefix record.

    @property
    def warranted(self) -> bool | None:
        """None where the rater is unsure."""
        return WARRANTED[self.record.prompt_warranted_now or "Q"]

    @property
    def prefix_onset(self) -> float | None:
        return None if self.is_late else self.stated_onset

    # Of an event or an outcome record.

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        """By each word of `event_type`."""
        answers = sorted(self.record.event_type or ())
        return {answer: meaning_of(answer, self.settings) for answer in answers}

    @cached_property
    def event_types(self) -> frozenset[str]:
        """The kinds of event, each in one spelling. It is empty if nothing happened."""
        kinds = []
        for answer, meaning in self.meanings.items():
            if meaning == Meaning.EVENT:
                kinds += _LIST_SEPARATOR.split(answer)  # `brake, swerve` is the list of those two
        return frozenset(words.spelling(kind) for kind in kinds if kind)

    @property
    def is_unsure(self) -> bool:
        return Meaning.UNSURE in self.meanings.values()

    @property
    def is_none(self) -> bool:
        return set(self.meanings.values()) == {Meaning.NONE}

    @property
    def is_event(self) -> bool:
        return bool(self.event_types) and not self.is_unsure

    @property
    def is_usable(self) -> bool:
        """It says whether an event happened within the clip."""
        return not self.is_unsure and not self.is_late

    @property
    def is_ongoing(self) -> bool:
        """The event began before the rater's clip did, so its onset is censored."""
        return self.is_event and self.record.ongoing_at_anchor == "yes"

    @property
    def event_onset(self) -> float | None:
        return self.clip.t if self.is_ongoing else self.stated_onset

    @property
    def doubtful_type(self) -> str | None:
        """Its answer, if that may be a remark such as `camera blocked`: undeclared, and with no onset."""
        if self.settings.fields.event_type or not self.is_event or self.event_onset is not None:
            return None
        return ", ".join(self.meanings)
