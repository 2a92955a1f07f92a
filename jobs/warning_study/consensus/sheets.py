"""The tables that `consensus` publishes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jobs.reports.sheet import Sheet
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.pairs import outcome_pairs
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import TASKS, Label, Status, event_dispute

DIFFERENCE_COLUMNS = (
    "clip_id",
    "event_rater",
    "event_type",
    "event_onset",
    "outcome_rater",
    "outcome_type",
    "outcome_onset",
    "reason",
)


def labels_sheet(labels: Sequence[Label], gates: str) -> Sheet:
    rows = []
    for label in labels:
        row = {
            "clip_id": label.clip_id,
            "warranted": _zero_or_one(label.prefix.value),
            "event": _zero_or_one(label.event.value),
            "onset": label.onset,
            "censored": int(label.censored),
            "prefix_status": label.prefix.status.value,
            "event_status": label.event.status.value,
            "records": label.records,
            "quality_gates": gates,
            "doubtful_type": label.event.doubtful_type,
        }
        rows.append(row)
    return Sheet.of(rows)


def _zero_or_one(value: bool | None) -> int | None:
    return None if value is None else int(value)


def agreement_sheet(checks: Sequence[Check]) -> Sheet:
    rows = []
    for check in checks:
        row = {
            "measure": check.measure,
            "value": check.found.value,
            "n": check.found.n,
            "gate": check.gate,
            "status": check.status,
        }
        rows.append(row)
    return Sheet.of(rows)


def progress_sheet(labels: Sequence[Label]) -> Sheet:
    rows = []
    for task in TASKS:
        counts = Counter(label.by_task[task].status for label in labels)
        row: dict[str, object] = {"task": task}
        for status in Status:
            row[status.value] = counts[status]
        rows.append(row)
    return Sheet.of(rows)


def waiting_sheet(labels: Sequence[Label], status: Status) -> Sheet:
    """Sorted by id, since raters may get this list, and the manifest's order would show them the sets."""
    rows = []
    for label in sorted(labels, key=lambda label: label.clip_id):
        for task, finding in label.by_task.items():
            if finding.status == status:
                rows.append({"clip_id": label.clip_id, "task": task, "reason": finding.reason})
    return Sheet(["clip_id", "task", "reason"], rows, note_columns=["reason"])


def answers_sheet(ratings: Ratings) -> Sheet:
    """How each word of the open fields was read. A misspelt one would be seen nowhere else."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for rating in ratings.current:
        counts.update(_readings(rating))

    rows = []
    for (field, answer, read_as), records in sorted(counts.items()):
        rows.append({"field": field, "answer": answer, "read_as": read_as, "records": records})
    return Sheet(["field", "answer", "read_as", "records"], rows)


def _readings(rating: Rating) -> Iterator[tuple[str, str, str]]:
    record = rating.record
    if rating.task != "prefix":
        for answer, meaning in rating.meanings.items():
            yield "event_type", answer, meaning.value
    elif record.onset_interval_s:
        answer = f"{record.compatibility or '–'}, {record.concern_persists or '–'}"
        read_as = "no onset" if rating.prefix_onset is None else "an onset"
        yield "compatibility, concern_persists", answer, read_as


def differences_sheet(ratings: Ratings, tolerance: float) -> Sheet:
    """Each outcome rating that would not have agreed with its clip's event rating."""
    by_id = sorted(ratings.clips, key=lambda rated: rated.clip.clip_id)
    rows = []
    for event, outcome in outcome_pairs(by_id):
        reason = event_dispute([event, outcome], tolerance)
        if reason is None:
            continue
        row = {
            "clip_id": event.clip.clip_id,
            "event_rater": event.rater,
            "event_type": ", ".join(event.meanings),
            "event_onset": event.event_onset,
            "outcome_rater": outcome.rater,
            "outcome_type": ", ".join(outcome.meanings),
            "outcome_onset": outcome.event_onset,
            "reason": reason,
        }
        rows.append(row)
    return Sheet(DIFFERENCE_COLUMNS, rows, note_columns=["reason"])
