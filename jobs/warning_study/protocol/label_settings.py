"""The table `[labels]` of `study.toml`: the raters, their words, and how well they must agree."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jobs.formats.documents import Document
from jobs.warning_study.protocol.values import (
    Answers,
    Cap,
    Name,
    Names,
    Seconds,
    Share,
)
from jobs.warning_study.protocol.words import is_misspelt, is_one_of

# The answers with which a prefix rater's interval gives the onset.
ONSET_ANSWERS = {
    "compatibility": ("briefly", "sustained"),
    "concern_persists": ("ongoing",),
}


class Fields(Document, frozen=True):
    """The vocabulary of each field of a rating. An empty list allows any answer."""

    event_type: Answers = []  # the words for none and unsure are allowed too
    compatibility: Answers = []
    concern_persists: Answers = []
    # What the words mean that a job could not read. In a state validation, none is a no.
    means_none: Answers = []
    means_unsure: Answers = []

    @property
    def is_sorted(self) -> bool:
        """Whether the study keeps its words for none apart, so that `event_type` has only events."""
        return "means_none" in self.model_fields_set

    @model_validator(mode="after")
    def _check_meanings(self) -> Self:
        for word in [*self.means_none, *self.means_unsure]:
            lists = (self.means_none, self.means_unsure, self.event_type)
            if sum(is_one_of(word, each) for each in lists) > 1:
                raise ValueError(f"{word!r} is in several lists. Keep it in the one that says what it means")
        return self

    @model_validator(mode="after")
    def _check_onset_answers(self) -> Self:
        for field, needed in ONSET_ANSWERS.items():
            declared = getattr(self, field)
            if declared and not any(is_one_of(answer, declared) for answer in needed):
                raise ValueError(f"{field} lacks {' or '.join(needed)}, so no rater could give an onset")
            lacking = [answer for answer in needed if not is_one_of(answer, declared)]
            for answer in declared:
                if is_misspelt(answer, lacking):
                    raise ValueError(f"{field}: {answer!r} would give no onset. Write {' or '.join(lacking)}")
        return self


class Labels(Document, frozen=True):
    raters: Annotated[Names, Field(min_length=3)] = ["R1", "R2", "R3"]
    owner: Name = "owner"
    adjudicator: Name = "ADJ"  # the start of every adjudicator's name
    second_rating: Share = 0.25
    fields: Fields = Fields()
    none_words: Answers = []  # the study's own words for no event, beside the usual ones
    unsure_words: Answers = []
    clip_after: Seconds = 10  # from a clip's anchor to its end
    onset_within: Seconds = 60
    onset_tolerance: Seconds = 1
    kappa_gate: Share = 0.6
    onset_gate: Seconds = 1
    interim_clips: Cap = 40
    pause_kappa: Share = 0.4
    pause_unsure: Share = 0.25

    @property
    def all_none_words(self) -> list[str]:
        return [*self.none_words, *self.fields.means_none]

    @property
    def all_unsure_words(self) -> list[str]:
        return [*self.unsure_words, *self.fields.means_unsure]

    def is_adjudicator(self, rater: str) -> bool:
        return rater.casefold().startswith(self.adjudicator.casefold())
