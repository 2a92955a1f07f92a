"""Goes through the ratings in their order, and keeps the records that count for each clip."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from jobs.rating.log.history import Log
from jobs.runtime import Inputs
from jobs.warning_study.blindness.served import WARNING_FAMILY, read_served
from jobs.warning_study.consensus.onsets import onset_faults
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.record import RatingRecord
from jobs.warning_study.consensus.usage import check_event_types
from jobs.warning_study.consensus.vocabulary import empty_list_faults, faults_of
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.manifest import Manifest
from jobs.warning_study.protocol.order import Order
from jobs.warning_study.protocol.records import read_records, refuse_respelt_raters
from jobs.warning_study.protocol.registration import Registration
from services.errors import InputError, Problems

_NOT_BLIND = (
    "prompt_warranted_now: by the records' times, its rater had seen the outcome. Put their blind answer "
    "back, or remove the record and have another rate the clip."
)


@dataclass
class Rated:
    """One clip's current records."""

    clip: Clip
    latest: dict[tuple[str, str], Rating] = field(default_factory=dict)  # by task and rater
    rulings: dict[str, Rating] = field(default_factory=dict)  # the adjudicators' last word, by task
    saw_outcome: set[str] = field(default_factory=set)  # raters who have rated what follows the anchor
    gave_prefix: set[str] = field(default_factory=set)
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

    def would_undo_blind_answer(self, rating: Rating) -> bool:
        """Whether a rater who has seen the outcome now answers the prefix otherwise than before."""
        if rating.task != "prefix" or rating.rater not in self.saw_outcome:
            return False
        for earlier in self.current:
            if earlier.task == "prefix" and earlier.rater == rating.rater:
                return _effect(earlier) != _effect(rating)
        return rating.rater in self.gave_prefix  # an adjudicator, whose ruling another has since replaced


def _effect(prefix: Rating) -> tuple[object, ...]:
    """All that a prefix record adds to a label."""
    has_interval = prefix.record.onset_interval_s is not None
    return prefix.warranted, prefix.stated_onset, has_interval


def _answer(rating: Rating) -> tuple[object, ...]:
    if rating.task == "prefix":
        return _effect(rating)
    return sorted(rating.event_types), rating.is_unsure, rating.stated_onset, rating.record.ongoing_at_anchor


@dataclass
class Ratings:
    clips: list[Rated]  # in the manifest's order
    replaced: int = 0
    after_outcome: list[int] = field(default_factory=list)  # lines of prefix records that may not be blind
    set_aside: list[int] = field(default_factory=list)  # lines of those that would undo a blind answer
    unlisted: dict[str, int] = field(default_factory=dict)  # the first line of raters whom study.toml lacks
    served: Log | None = None  # where the rating server wrote the file
    order: Order = field(default_factory=Order)

    @property
    def current(self) -> list[Rating]:
        """All the records that count, in the order of their lines."""
        ratings = []
        for rated in self.clips:
            ratings += rated.current
        return sorted(ratings, key=lambda rating: rating.line)

    @property
    def of_prefixes(self) -> list[Rating]:
        return [rating for rating in self.current if rating.task == "prefix"]

    @property
    def of_events(self) -> list[Rating]:
        """With the outcome records."""
        return [rating for rating in self.current if rating.task != "prefix"]

    def add(self, rating: Rating, rated: Rated, registration: Registration) -> None:
        rater = rating.rater
        task = rating.task
        self.order.add(rating.record, rating.line, _answer(rating), task)
        if rated.would_undo_blind_answer(rating):
            self.set_aside.append(rating.line)
            return
        if task == "prefix":
            rated.gave_prefix.add(rater)
        else:
            rated.saw_outcome.add(rater)
        if registration.is_adjudicator(rater):
            self.order.add_ruling(rating.record, rating.line, _answer(rating), task)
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


def read_ratings(inputs: Inputs, manifest: Manifest, registration: Registration, *, asks: bool) -> Ratings:
    """Only the words of records that count are checked, so a later record can mend a misspelt one.

    With `asks`, it also refuses what may well be right, but what only the study's owner can tell.
    """
    where = inputs.where("ratings")
    ratings = read_log(inputs, manifest, registration)
    ratings.order.check(where, asks=asks)

    faults: list[tuple[int, str]] = []
    if asks:
        raters = [(rating.line, rating.rater) for rating in ratings.current]
        refuse_respelt_raters(raters, registration, where)
        check_event_types(ratings.of_events, registration.study.labels, where)
        faults += _doubts(ratings)
    for rating in ratings.current:
        for fault in faults_of(rating.record, rating.settings):
            faults.append((rating.line, fault))

    problems = Problems()
    for line, fault in sorted(faults):
        problems.add(InputError(f"{where}, line {line}, {fault}"))
    problems.raise_any()
    return ratings


def _doubts(ratings: Ratings) -> Iterator[tuple[int, str]]:
    """What may be wrong with single records, each with its line."""
    yield from onset_faults(ratings.current)
    for rating in ratings.of_events:
        for fault in empty_list_faults(rating.record, rating.settings):
            yield rating.line, fault
    for line in ratings.order.prefixes_after_outcome():
        yield line, _NOT_BLIND


def read_log(inputs: Inputs, manifest: Manifest, registration: Registration) -> Ratings:
    settings = registration.study.labels
    by_id = {clip.clip_id: Rated(clip) for clip in manifest.clips}
    ratings = Ratings(list(by_id.values()), served=read_served(inputs, WARNING_FAMILY))
    problems = Problems()
    for line, record in read_records(inputs, RatingRecord, manifest, problems, ratings.served):
        place = f"{inputs.where('ratings')}, line {line}"
        rated = by_id[record.clip_id]
        rating = Rating(record, line, rated.clip, settings)
        with problems.collect():
            _check_onset(rating, place)
        with problems.collect():
            _check_blindness(rating, rated, place)
        ratings.add(rating, rated, registration)
    problems.raise_any()
    return ratings


def _check_onset(rating: Rating, place: str) -> None:
    """An onset that is far from its clip was most likely counted from the start of the clip."""
    onset = rating.stated_onset
    anchor = rating.clip.t
    reach = rating.settings.onset_within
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
