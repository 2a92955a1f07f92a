"""What the owner of a study should check in its ratings before using the labels."""

from collections.abc import Iterator, Sequence

from jobs.notes import Note
from jobs.warning_study.consensus import wordings
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import Label, Status
from jobs.warning_study.protocol.records import with_lines


def of_labels(ratings: Ratings, labels: Sequence[Label]) -> Iterator[Note]:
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
    if ratings.after_outcome:
        lines = [str(line) for line in ratings.after_outcome]
        yield wordings.PREFIX_AFTER_OUTCOME(lines=lines)
    if ratings.unlisted:
        yield wordings.UNLISTED_RATERS(raters=with_lines(ratings.unlisted))


def of_gates(gates: Sequence[Check]) -> Iterator[Note]:
    unmeasured = [check.measure for check in gates if check.status == "not measured"]
    if unmeasured:
        yield wordings.NOT_MEASURED(measures=unmeasured)
