"""One line of a warning study's ratings.

A *prefix* rater sees a clip up to its anchor, and says whether a warning is warranted. An *event* rater sees
what follows the anchor, and says what happened. An *outcome* record answers the same as an event record, but
comes from a prefix rater, as a check on the event rater.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from jobs.warning_study.protocol.records import Answer, Record, plain

NO_EVENT = frozenset({"none"})
WARRANTED = {"A": True, "S": True, "D": False, "Q": None}
_OPTIONAL_OF_PREFIX = ("onset_interval_s", "concern_persists")
_OPTIONAL_OF_EVENT = ("event_onset_s", "ongoing_at_anchor")


def _upper(answer: object) -> object:
    return answer.strip().upper() if isinstance(answer, str) else answer


def _one_or_several(answer: object) -> object:
    if isinstance(answer, str):
        return [plain(answer)]
    if isinstance(answer, list):
        return [plain(each) for each in answer]
    return answer


def _yes_or_no(answer: object) -> object:
    words = {"true": "yes", "false": "no"}
    return words.get(str(answer).casefold()) or plain(answer)


Task = Annotated[Literal["prefix", "event", "outcome"], BeforeValidator(plain)]
Warranted = Annotated[Literal["A", "S", "D", "Q"] | None, BeforeValidator(_upper)]
EventTypes = Annotated[frozenset[str] | None, BeforeValidator(_one_or_several)]
Ongoing = Annotated[Literal["yes", "no", "unsure", "unknown"] | None, BeforeValidator(_yes_or_no)]


class RatingRecord(Record, frozen=True):
    task: Task

    # Of a prefix record.
    prompt_warranted_now: Warranted = None
    onset_interval_s: tuple[float, float] | None = None
    compatibility: Answer = None
    concern_persists: Answer = None

    # Of an event or an outcome record.
    event_type: EventTypes = None
    event_onset_s: float | None = None
    ongoing_at_anchor: Ongoing = None

    def short_keys(self) -> list[str]:
        """A tool's own keys that are part of the name of an optional field that this record lacks."""
        fields = _OPTIONAL_OF_PREFIX if self.task == "prefix" else _OPTIONAL_OF_EVENT
        lacking = [f"_{field}_" for field in fields if getattr(self, field) is None]
        keys = []
        for key in self.model_extra or ():
            part = f"_{key.casefold()}_"
            if any(part in field for field in lacking):
                keys.append(key)
        return keys

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.task == "prefix" and self.prompt_warranted_now is None:
            raise ValueError("a prefix record needs prompt_warranted_now: A, S, D or Q")
        if self.task != "prefix" and not self.event_type:
            raise ValueError(f'an {self.task} record needs event_type. Write "none" where nothing happens')
        if self.event_type and self.event_type > NO_EVENT:
            raise ValueError('event_type lists "none" beside an event. Remove one')
        if self.onset_interval_s:
            start, end = self.onset_interval_s
            if start > end:
                raise ValueError(f"onset_interval_s [{start}, {end}] ends before it starts")
        return self
