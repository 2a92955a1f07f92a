"""Goes through the ratings in their order, and keeps the records that count for each clip."""

from dataclasses import dataclass, field

from jobs.runtime import Inputs
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.record import RatingRecord
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.records import read_records
from jobs.warning_study.protocol.registration import Registration
from services.errors import InputError, Problems


@dataclass
class Rated:
    """One clip's current records."""

    clip: Clip
    latest: dict[tuple[str, str], Rating] = field(default_factory=dict)  # by task and rater
    rulings: dict[str, Rating] = field(default_factory=dict)  # the adjudicators' last word, by task
    completed: int | None = None  # the line of its second prefix rater's first record

    def of_task(self, task: str) -> list[Rating]:
        """In the order of their raters' names."""
        ratings = [rating for rating in self.latest.values() if rating.task == task]
        return sorted(ratings, key=lambda rating: rating.rater)

    def has(self, task: str, rater: str) -> bool:
        return (task, rater) in self.latest

    @property
    def current(self) -> list[Rating]:
        return [*self.latest.values(), *self.rulings.values()]


@dataclass
class Ratings:
    clips: list[Rated]  # in the manifest's order
    replaced: int = 0
    after_outcome: list[int] = field(default_factory=list)  # lines of prefix records that may not be blind
    unlisted: dict[str, int] = field(default_factory=dict)  # the first line of raters whom study.toml lacks

    def add(self, rating: Rating, rated: Rated, registration: Registration) -> None:
        rater = rating.rater
        task = rating.task
        if registration.is_adjudicator(rater):
            rated.rulings[task] = rating
            return

        if not registration.study.is_rater(rater):
            self.unlisted.setdefault(rater, rating.line)
        if task == "prefix" and rated.has("outcome", rater):
            self.after_outcome.append(rating.line)
        if rated.has(task, rater):
            self.replaced += 1
        rated.latest[task, rater] = rating
        if rated.completed is None and len(rated.of_task("prefix")) == 2:
            rated.completed = rating.line


def read_ratings(inputs: Inputs, manifest: Manifest, registration: Registration) -> Ratings:
    settings = registration.study.labels
    by_id = {clip.clip_id: Rated(clip) for clip in manifest.clips}
    ratings = Ratings(list(by_id.values()))
    problems = Problems()
    for line, record in read_records(inputs, RatingRecord, manifest, problems):
        place = f"{inputs.where('ratings')}, line {line}"
        rated = by_id[record.clip_id]
        rating = Rating(record, line, rated.clip)
        with problems.collect():
            _check_onset(rating, settings.onset_within, place)
        with problems.collect():
            _check_blindness(rating, rated, place)
        ratings.add(rating, rated, registration)
    problems.raise_any()
    return ratings


def _check_onset(rating: Rating, reach: float, place: str) -> None:
    """An onset that is far from its clip was most likely counted from the start of the clip."""
    onsets = [rating.prefix_onset]
    if rating.task != "prefix" and rating.is_event:
        onsets.append(rating.record.event_onset_s)

    anchor = rating.clip.t
    for onset in onsets:
        if onset is not None and abs(onset - anchor) > reach:
            raise InputError(
                f"{place}: the onset {onset} is over {reach:g} s from the clip's t of {anchor}. "
                "Give onsets in route seconds."
            )


def _check_blindness(rating: Rating, rated: Rated, place: str) -> None:
    if rating.task == "outcome" or rated.clip.calibration:  # everyone rates both tasks of those
        return
    other_task = "event" if rating.task == "prefix" else "prefix"
    if rated.has(other_task, rating.rater):
        raise InputError(
            f"{place}: {rating.rater} was not blind to clip {rated.clip.clip_id}, having rated both its "
            "prefix and its event. Give the event to a third rater, or record it with the task outcome."
        )
