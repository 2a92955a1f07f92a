"""The ratings file: each rater's latest record for each clip and task."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from jobs.runtime import Inputs
from jobs.warning_study.protocol.manifest import Clip, Manifest
from jobs.warning_study.protocol.records import Answer, Record, plain, read_records
from jobs.warning_study.protocol.registration import Registration
from services.errors import InputError, Problems

NO_EVENT = frozenset({"none"})
WARRANTED = {"A": True, "S": True, "D": False, "Q": None}


def _upper(answer: object) -> object:
    return answer.strip().upper() if isinstance(answer, str) else answer


def _types(answer: object) -> object:
    answers = [answer] if isinstance(answer, str) else answer
    return [plain(each) for each in answers] if isinstance(answers, list) else answers


def _yes_or_no(answer: object) -> object:
    return {"true": "yes", "false": "no"}.get(str(answer).casefold()) or plain(answer)


class Rating(Record, frozen=True):
    task: Annotated[Literal["prefix", "event", "outcome"], BeforeValidator(plain)]
    prompt_warranted_now: Annotated[Literal["A", "S", "D", "Q"] | None, BeforeValidator(_upper)] = None
    onset_interval_s: tuple[float, float] | None = None
    compatibility: Answer = None
    concern_persists: Answer = None
    event_type: Annotated[frozenset[str] | None, BeforeValidator(_types)] = None
    event_onset_s: float | None = None
    ongoing_at_anchor: Annotated[
        Literal["yes", "no", "unsure", "unknown"] | None, BeforeValidator(_yes_or_no)
    ] = None

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.task == "prefix" and self.prompt_warranted_now is None:
            raise ValueError("a prefix record needs prompt_warranted_now: A, S, D or Q")
        if self.task != "prefix" and not self.event_type:
            raise ValueError(f'an {self.task} record needs event_type. Write "none" where nothing happens')
        if self.event_type and self.event_type > NO_EVENT:
            raise ValueError('event_type lists "none" beside an event. Remove one')
        if self.onset_interval_s and self.onset_interval_s[0] > self.onset_interval_s[1]:
            raise ValueError(f"onset_interval_s {list(self.onset_interval_s)} ends before it starts")
        return self

    @property
    def warranted(self) -> bool | None:
        return WARRANTED[self.prompt_warranted_now or "Q"]

    @property
    def prefix_onset(self) -> float | None:
        counts = self.compatibility in ("briefly", "sustained") and self.concern_persists == "ongoing"
        return self.onset_interval_s[0] if counts and self.onset_interval_s else None

    @property
    def is_event(self) -> bool:
        return self.event_type != NO_EVENT

    @property
    def is_ongoing(self) -> bool:
        return self.is_event and self.ongoing_at_anchor == "yes"

    def event_onset(self, anchor: float) -> float | None:
        return anchor if self.is_ongoing else self.event_onset_s if self.is_event else None


@dataclass(frozen=True)
class Rated:
    """One clip's current records, in the order of their raters' names."""

    clip: Clip
    prefix: list[Rating]
    event: list[Rating]
    outcome: list[Rating]
    rulings: dict[str, Rating]  # the adjudicators' last word, by task
    completed: int | None  # the line of its second prefix rater's first record


@dataclass(frozen=True)
class Ratings:
    clips: list[Rated]
    replaced: int
    after_outcome: list[int]  # the lines of prefix records whose rater had rated the outcome already
    unlisted: dict[str, int]  # the raters whom study.toml does not name, each with their first line


def read_ratings(inputs: Inputs, manifest: Manifest, registration: Registration) -> Ratings:
    settings = registration.study.labels
    problems, clips = Problems(), {clip.clip_id: clip for clip in manifest.clips}
    latest: dict[tuple[str, str], dict[str, Rating]] = defaultdict(dict)
    rulings: dict[str, dict[str, Rating]] = defaultdict(dict)
    completed: dict[str, int] = {}
    unlisted: dict[str, int] = {}
    replaced, after_outcome = 0, []
    for line, rating in read_records(inputs, Rating, manifest, problems):
        place = f"{inputs.where('ratings')}, line {line}"
        clip, rater, task = clips[rating.clip_id], rating.rater, rating.task
        onsets = (rating.prefix_onset, rating.event_onset_s if task != "prefix" and rating.is_event else None)
        for onset in (
            each for each in onsets if each is not None and abs(each - clip.t) > settings.onset_within
        ):
            far = f"the onset {onset} is over {settings.onset_within:g} s from the clip's t of {clip.t}"
            problems.add(InputError(f"{place}: {far}. Give onsets in route seconds."))
        if registration.is_adjudicator(rater):
            rulings[clip.clip_id][task] = rating
            continue
        if not registration.study.is_rater(rater):
            unlisted.setdefault(rater, line)
        other = {"prefix": "event", "event": "prefix"}.get(task)
        if other and rater in latest[clip.clip_id, other] and not clip.calibration:
            problems.add(
                InputError(
                    f"{place}: {rater} was not blind to clip {clip.clip_id}, having rated both its prefix "
                    "and its event. Give the event to a third rater, or record it with the task outcome."
                )
            )
        if task == "prefix" and rater in latest[clip.clip_id, "outcome"]:
            after_outcome.append(line)
        replaced += rater in latest[clip.clip_id, task]
        latest[clip.clip_id, task][rater] = rating
        if len(latest[clip.clip_id, "prefix"]) == 2:
            completed.setdefault(clip.clip_id, line)
    problems.raise_any()

    def current(clip_id: str, task: str) -> list[Rating]:
        return [rating for _, rating in sorted(latest[clip_id, task].items())]

    rated = [
        Rated(
            clip=clip,
            prefix=current(clip_id, "prefix"),
            event=current(clip_id, "event"),
            outcome=current(clip_id, "outcome"),
            rulings=rulings[clip_id],
            completed=completed.get(clip_id),
        )
        for clip_id, clip in clips.items()
    ]
    return Ratings(rated, replaced, after_outcome, unlisted)
