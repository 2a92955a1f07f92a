"""What `consensus` publishes: the labels, what is still to do, and the quality gates."""

from collections import Counter
from collections.abc import Sequence

from jobs.notes import Note
from jobs.notes.numbers import counted
from jobs.reports.answer import Answer
from jobs.reports.figures import bars
from jobs.reports.publication import Publication, Section
from jobs.warning_study.consensus import agreement, cautions, rules, sheets, wordings
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import TASKS, Label, Status
from jobs.warning_study.protocol.registration import Registration


def publication(ratings: Ratings, registration: Registration) -> Publication:
    settings = registration.study.labels
    labels = [rules.label(rated, settings.onset_tolerance) for rated in ratings.clips]
    if registration.study.sampling.is_repaired:
        labels = [rules.with_event_raters_onset(label) for label in labels]
    gates = agreement.gates(ratings.clips, settings)
    interim = agreement.interim(ratings.clips, settings)

    unmet = _failures(gates)
    interim_status = _interim_status(interim, registration)
    if interim_status == "pause":
        unmet.append(wordings.PAUSE(failures=_failures(interim)))
    overall = _overall_status(gates, unmet)

    checks = sheets.agreement_sheet([*gates, *interim, *agreement.second_rating(ratings.clips)])
    progress = sheets.progress_sheet(labels)
    disputed = sheets.waiting_sheet(labels, Status.DISPUTED)
    unrated = sheets.waiting_sheet(labels, Status.UNRATED)
    answers = sheets.answers_sheet(ratings)
    differences = sheets.differences_sheet(ratings, settings.onset_tolerance)
    method = (
        "Kappa is Cohen's, unweighted and before adjudication. Onset gaps are in seconds. The interim rows "
        f"are of the first {settings.interim_clips} clips, and the outcome rows compare the event rater with "
        "each prefix rater's second rating."
    )
    notes = [
        *cautions.of_labels(ratings, labels),
        *cautions.of_blindness(ratings),
        *cautions.of_words(ratings, settings),
        *cautions.of_fields(ratings),
        *cautions.of_onsets(ratings, settings),
        *cautions.of_outcomes(differences),
        *cautions.of_gates(gates),
    ]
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
            "set_aside_records": len(ratings.set_aside),
            "unsure_event_records": sum(rating.is_unsure for rating in ratings.of_events),
            "late_onset_records": sum(rating.is_late for rating in ratings.current),
            "needs_adjudication": disputed.records(),
            "outcome_differences": differences.records(),
        },
        lead=[
            f"Of {len(TASKS) * len(labels):,} tasks on {counted(len(labels), 'clip')}, adjudication is due "
            f"for {len(disputed.rows):,} and a rating for {len(unrated.rows):,}.",
            f"Quality gates: {overall}. Interim check: {interim_status}.",
        ],
        cautions=notes,
        sections=[
            Section("Agreement", [method], checks),
            Section("Progress", sheet=progress),
            Section("Answers", ["Check that each word is read as it was meant."], answers),
            Section("Needs adjudication", [] if disputed.rows else ["Nothing does."], disputed),
            Section("Outcomes that differ", [] if differences.rows else ["None does."], differences),
        ],
        tables={
            "consensus.csv": sheets.labels_sheet(labels, overall),
            "agreement.csv": checks,
            "needs-adjudication.csv": disputed,
            "needs-rating.csv": unrated,
            "outcome-differences.csv": differences,
        },
        summary=checks,
        answer=_answer(labels, ratings, overall, notes),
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


def _answer(labels: Sequence[Label], ratings: Ratings, gates: str, notes: Sequence[Note]) -> Answer:
    by_status: Counter[Status] = Counter()
    for label in labels:
        by_status.update(label.by_task[task].status for task in TASKS)
    counts = {status.value.replace("_", " "): by_status[status] for status in Status}
    tasks = by_status.total()
    waiting = by_status[Status.DISPUTED] + by_status[Status.UNRATED]
    return Answer(
        finding=f"The raters' answers were joined into one label for each task. Of {counted(tasks, 'task')}, "
        f"{waiting:,} still need a rating or an adjudicator. The registered checks of agreement: {gates}.",
        picture=bars(counts, label="Tasks"),
        rests_on=f"{counted(len(ratings.current), 'answer')} on {counted(len(labels), 'clip')}. These are "
        "counts, so they need no interval.",
        caveats=["Raters can agree and be wrong. This report says nothing yet of any system.", *notes[:1]],
    )
