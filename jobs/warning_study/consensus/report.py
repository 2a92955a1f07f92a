"""What `consensus` publishes: the labels, what is still to do, and the quality gates."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jobs.notes import Note
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Row, Sheet
from jobs.warning_study.consensus import agreement, cautions, rules, wordings
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.rating import Rating
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import TASKS, Label, Status
from jobs.warning_study.protocol.registration import Registration


def publication(ratings: Ratings, registration: Registration) -> Publication:
    settings = registration.study.labels
    labels = [rules.label(rated, settings.onset_tolerance) for rated in ratings.clips]
    gates = agreement.gates(ratings.clips, settings)
    interim = agreement.interim(ratings.clips, settings)

    unmet = _failures(gates)
    interim_status = _interim_status(interim, registration)
    if interim_status == "pause":
        unmet.append(wordings.PAUSE(failures=_failures(interim)))
    overall = _overall_status(gates, unmet)

    checks = _agreement_sheet([*gates, *interim, *agreement.second_rating(ratings.clips)])
    progress = _progress_sheet(labels)
    disputed = _waiting_sheet(labels, Status.DISPUTED)
    unrated = _waiting_sheet(labels, Status.UNRATED)
    answers = _answers_sheet(ratings)
    method = (
        "Kappa is Cohen's, unweighted and before adjudication. Onset gaps are in seconds. The interim rows "
        f"are of the first {settings.interim_clips} clips, and the outcome rows compare the event rater with "
        "a prefix rater's second rating."
    )
    return Publication(
        title="Consensus of the raters",
        main="consensus.json",
        document={
            "clips": len(labels),
            "quality_gates": overall,
            "interim": interim_status,
            "agreement": checks.records(),
            "progress": progress.records(),
            "answers": answers.records(),
            "censored_onsets": sum(label.censored for label in labels),
            "replaced_records": ratings.replaced,
            "needs_adjudication": disputed.records(),
        },
        lead=[
            f"Of {len(TASKS) * len(labels):,} tasks on {len(labels):,} clips, {len(disputed.rows):,} need "
            f"adjudication and {len(unrated.rows):,} need rating.",
            f"Quality gates: {overall}. Interim check: {interim_status}.",
        ],
        cautions=[
            *cautions.of_labels(ratings, labels),
            *cautions.of_blindness(ratings),
            *cautions.of_gates(gates),
        ],
        sections=[
            Section("Agreement", [method], checks),
            Section("Progress", sheet=progress),
            Section("Answers", ["These fields take any word. Check that each is read as meant."], answers),
            Section("Needs adjudication", [] if disputed.rows else ["Nothing does."], disputed),
        ],
        tables={
            "consensus.csv": Sheet.of([_label_row(label, overall) for label in labels]),
            "agreement.csv": checks,
            "needs-adjudication.csv": disputed,
            "needs-rating.csv": unrated,
        },
        summary=checks,
        gates=unmet,
    )


def _failures(checks: Sequence[Check]) -> list[Note]:
    return [check.failure for check in checks if check.failure is not None]


def _interim_status(interim: Sequence[Check], registration: Registration) -> str:
    if not interim:
        return "not due"
    if not _failures(interim):
        return "continue"
    if registration.decided("rubric"):
        return "resumed after a rubric addendum"
    return "pause"


def _overall_status(gates: Sequence[Check], unmet: Sequence[Note]) -> str:
    if unmet:
        return "not met"
    if any(check.status == "not measured" for check in gates):
        return "not all measured"
    return "met"


def _label_row(label: Label, gates: str) -> Row:
    return {
        "clip_id": label.clip_id,
        "warranted": _zero_or_one(label.prefix.value),
        "event": _zero_or_one(label.event.value),
        "onset": label.onset,
        "censored": int(label.censored),
        "prefix_status": label.prefix.status.value,
        "event_status": label.event.status.value,
        "records": label.records,
        "quality_gates": gates,
    }


def _zero_or_one(value: bool | None) -> int | None:
    return None if value is None else int(value)


def _agreement_sheet(checks: Sequence[Check]) -> Sheet:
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


def _progress_sheet(labels: Sequence[Label]) -> Sheet:
    rows = []
    for task in TASKS:
        counts = Counter(label.by_task[task].status for label in labels)
        row: dict[str, object] = {"task": task}
        for status in Status:
            row[status.value] = counts[status]
        rows.append(row)
    return Sheet.of(rows)


def _waiting_sheet(labels: Sequence[Label], status: Status) -> Sheet:
    """Sorted by id, since raters may get this list, and the manifest's order would show them the sets."""
    rows = []
    for label in sorted(labels, key=lambda label: label.clip_id):
        for task, finding in label.by_task.items():
            if finding.status == status:
                rows.append({"clip_id": label.clip_id, "task": task, "reason": finding.reason})
    return Sheet(["clip_id", "task", "reason"], rows, note_columns=["reason"])


def _answers_sheet(ratings: Ratings) -> Sheet:
    """How each word of the open fields was read. A misspelt one would be seen nowhere else."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for rated in ratings.clips:
        for rating in rated.current:
            counts.update(_readings(rating))

    rows = []
    for (field, answer, read_as), records in sorted(counts.items()):
        rows.append({"field": field, "answer": answer, "read_as": read_as, "records": records})
    return Sheet(["field", "answer", "read_as", "records"], rows)


def _readings(rating: Rating) -> Iterator[tuple[str, str, str]]:
    record = rating.record
    if rating.task != "prefix":
        for word in rating.event_types:
            yield "event_type", word, "an event" if rating.is_event else "no event"
    elif record.onset_interval_s:
        answer = f"{record.compatibility or '–'}, {record.concern_persists or '–'}"
        read_as = "no onset" if rating.prefix_onset is None else "an onset"
        yield "compatibility, concern_persists", answer, read_as
