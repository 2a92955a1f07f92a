"""What the owner of a study should check in its ratings before using the labels."""

from collections.abc import Iterator, Sequence

from jobs.notes import Note
from jobs.reports.sheet import Sheet
from jobs.warning_study.consensus import wordings
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import Label, Status
from jobs.warning_study.consensus.vocabulary import Meaning
from jobs.warning_study.protocol import words
from jobs.warning_study.protocol.label_settings import Labels
from jobs.warning_study.protocol.labels import doubtful_types
from jobs.warning_study.protocol.records import with_lines


def of_labels(ratings: Ratings, labels: Sequence[Label]) -> Iterator[Note]:
    yield from doubtful_types(label.event.doubtful_type for label in labels)

    without_onset = [label for label in labels if label.event.value and label.onset is None]
    if without_onset:
        yield wordings.EVENTS_WITHOUT_ONSET(events=len(without_onset))

    unused = 0
    for rated, label in zip(ratings.clips, labels, strict=True):
        for task, finding in label.by_task.items():
            if task in rated.rulings and finding.status != Status.ADJUDICATED:
                unused += 1
    if unused:
        yield wordings.UNUSED_RULINGS(records=unused)


def of_blindness(ratings: Ratings) -> Iterator[Note]:
    if ratings.set_aside:
        yield wordings.BLIND_ANSWERS_KEPT(lines=_as_text(ratings.set_aside))
    if ratings.after_outcome:
        yield wordings.PREFIX_AFTER_OUTCOME(lines=_as_text(ratings.after_outcome))
    if ratings.unlisted:
        yield wordings.UNLISTED_RATERS(raters=with_lines(ratings.unlisted))


def of_words(ratings: Ratings, settings: Labels) -> Iterator[Note]:
    unsure = [rating.line for rating in ratings.of_events if rating.is_unsure]
    if unsure:
        yield wordings.UNSURE_EVENTS(lines=_as_text(unsure))

    if settings.fields.event_type:
        return
    negated: dict[str, int] = {}
    for rating in ratings.of_events:
        for answer, meaning in rating.meanings.items():
            if meaning == Meaning.EVENT and words.has_negation(answer):
                negated.setdefault(answer, rating.line)
    if negated:
        yield wordings.NEGATED_TYPES(answers=with_lines(negated))


def of_fields(ratings: Ratings) -> Iterator[Note]:
    incomplete = []
    for rating in ratings.of_prefixes:
        record = rating.record
        if record.onset_interval_s and not (record.compatibility and record.concern_persists):
            incomplete.append(rating.line)
    if incomplete:
        yield wordings.INTERVALS_UNUSED(lines=_as_text(incomplete))

    keys: dict[str, int] = {}
    for rating in ratings.current:
        for key in rating.record.short_keys():
            keys.setdefault(key, rating.line)
    if keys:
        yield wordings.KEYS_IGNORED(keys=with_lines(keys))


def of_onsets(ratings: Ratings, settings: Labels) -> Iterator[Note]:
    late_events = [rating.line for rating in ratings.of_events if rating.is_late]
    if late_events:
        yield wordings.LATE_EVENTS(lines=_as_text(late_events), seconds=settings.clip_after)
    late_prefixes = [rating.line for rating in ratings.of_prefixes if rating.is_late]
    if late_prefixes:
        yield wordings.LATE_PREFIXES(lines=_as_text(late_prefixes), seconds=settings.clip_after)
    unseen = [rating.line for rating in ratings.current if _is_unseen(rating)]
    if unseen:
        yield wordings.UNSEEN_ONSETS(lines=_as_text(unseen))


def _is_unseen(rating: Rating) -> bool:
    """A prefix ends at the anchor, and an event rater's clip starts there."""
    if rating.task == "prefix":
        return rating.onset_after_anchor > 0 and not rating.is_late
    return rating.task == "event" and rating.onset_after_anchor < 0 and not rating.is_ongoing


def of_outcomes(differences: Sheet) -> Iterator[Note]:
    clips = {row["clip_id"] for row in differences.rows}
    if clips:
        yield wordings.OUTCOMES_DIFFER(clips=sorted(clips))


def _as_text(lines: Sequence[int]) -> list[str]:
    return [str(line) for line in lines]


def of_gates(gates: Sequence[Check]) -> Iterator[Note]:
    unmeasured = [check.measure for check in gates if check.status == "not measured"]
    if unmeasured:
        yield wordings.NOT_MEASURED(measures=unmeasured)
