"""The labels, what is still to do, and the quality gates."""

from collections import Counter
from collections.abc import Sequence

from jobs.warning_study.consensus import agreement
from jobs.warning_study.consensus.agreement import Check
from jobs.warning_study.consensus.ratings import Ratings
from jobs.warning_study.consensus.rules import Label, Outcome, Status, label
from jobs.warning_study.protocol.manifest import some
from jobs.warning_study.protocol.publishing import Publication, Row, Section, Sheet
from jobs.warning_study.protocol.registration import Registration

TASKS = ("prefix", "event")


def _tasks(each: Label) -> list[tuple[str, Outcome]]:
    return list(zip(TASKS, (each.prefix, each.event), strict=True))


def _label_row(each: Label, gates: str) -> Row:
    return {
        "clip_id": each.clip_id,
        "warranted": None if each.prefix.value is None else int(each.prefix.value),
        "event": None if each.event.value is None else int(each.event.value),
        "onset": each.onset,
        "censored": int(each.censored),
        "prefix_status": each.prefix.status.value,
        "event_status": each.event.status.value,
        "records": each.records,
        "quality_gates": gates,
    }


def _waiting(labels: Sequence[Label], status: Status) -> Sheet:
    rows = [
        {"clip_id": each.clip_id, "task": task, "reason": outcome.reason}
        for each in sorted(labels, key=lambda each: each.clip_id)  # the manifest's order would show the sets
        for task, outcome in _tasks(each)
        if outcome.status == status
    ]
    return Sheet(["clip_id", "task", "reason"], rows)


def _free_answers(ratings: Ratings) -> Sheet:
    """These fields take any word, so a misspelt `none` would count as an event and be seen nowhere else."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for rated in ratings.clips:
        for rating in (*rated.prefix, *rated.event, *rated.outcome, *rated.rulings.values()):
            if rating.task != "prefix":
                reading = "an event" if rating.is_event else "no event"
                counts.update(("event_type", kind, reading) for kind in rating.event_type or ())
            elif rating.onset_interval_s:
                answer = f"{rating.compatibility or '–'}, {rating.concern_persists or '–'}"
                reading = "no onset" if rating.prefix_onset is None else "an onset"
                counts["compatibility, concern_persists", answer, reading] += 1
    columns = ["field", "answer", "read_as", "records"]
    return Sheet(columns, [dict(zip(columns, (*key, n), strict=True)) for key, n in sorted(counts.items())])


def _failures(checks: Sequence[Check]) -> list[str]:
    return [
        f"{each.measure} is {each.value:.3f} (n = {each.n}), and must be {each.limit}."
        for each in checks
        if each.status == "not met"
    ]


def _cautions(ratings: Ratings, labels: Sequence[Label], gates: Sequence[Check]) -> list[str]:
    unheard = sum(
        task in rated.rulings and outcome.status != Status.ADJUDICATED
        for rated, each in zip(ratings.clips, labels, strict=True)
        for task, outcome in _tasks(each)
    )
    counts = {
        "events have no onset, and are left out of recall and lead time": sum(
            bool(each.event.value) and each.onset is None for each in labels
        ),
        "adjudicators' records are unused, because their raters have not disagreed": unheard,
    }
    cautions = [f"{count:,} {what}." for what, count in counts.items() if count]
    if lines := [str(line) for line in ratings.after_outcome]:
        cautions.append(
            f"Prefix records that follow their rater's outcome record may not be blind: lines {some(lines)}."
        )
    if names := [f"{rater!r} (line {line})" for rater, line in ratings.unlisted.items()]:
        cautions.append(
            f"These raters are not in labels.raters: {some(names)}. A misspelt name counts as another "
            "person, who can agree with its owner and passes as blind."
        )
    if unmeasured := [each.measure for each in gates if each.status == "not measured"]:
        cautions.append(
            f"With no pairs, or only one answer, these are not measured: {', '.join(unmeasured)}."
        )
    return cautions


def publication(ratings: Ratings, registration: Registration) -> Publication:
    settings = registration.study.labels
    labels = [label(rated, settings.onset_tolerance) for rated in ratings.clips]
    gates, interim = agreement.gates(ratings.clips, settings), agreement.interim(ratings.clips, settings)
    unmet, pause = _failures(gates), _failures(interim)
    interim_status = "pause" if pause else "continue" if interim else "not due"
    if pause and registration.decided("rubric"):
        interim_status = "resumed after a rubric addendum"
    elif pause:
        advice = (
            "Add to the rubric, calibrate again, and log it in --decisions as: DATE,rubric,,addendum,REASON"
        )
        unmet.append(f"Pause the rating: {' '.join(pause)} {advice}")
    is_measured = all(each.status != "not measured" for each in gates)
    overall = "not met" if unmet else "met" if is_measured else "not all measured"

    checks = Sheet.of(
        [
            {
                "measure": each.measure,
                "value": each.value,
                "n": each.n,
                "gate": each.limit,
                "status": each.status,
            }
            for each in (*gates, *interim, *agreement.second_rating(ratings.clips))
        ]
    )
    progress = Sheet.of(
        [
            {"task": task}
            | {str(status): sum(getattr(each, task).status == status for each in labels) for status in Status}
            for task in TASKS
        ]
    )
    disputed, unrated = _waiting(labels, Status.DISPUTED), _waiting(labels, Status.UNRATED)
    answers = _free_answers(ratings)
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
            "agreement": checks.rows,
            "progress": progress.rows,
            "answers": answers.rows,
            "censored_onsets": sum(each.censored for each in labels),
            "replaced_records": ratings.replaced,
            "needs_adjudication": disputed.rows,
        },
        lead=[
            f"Of {2 * len(labels):,} tasks on {len(labels):,} clips, {len(disputed.rows):,} need "
            f"adjudication and {len(unrated.rows):,} need rating.",
            f"Quality gates: {overall}. Interim check: {interim_status}.",
        ],
        cautions=_cautions(ratings, labels, gates),
        sections=[
            Section("Agreement", [method], checks),
            Section("Progress", sheet=progress),
            Section("Answers", ["These fields take any word. Check that each is read as meant."], answers),
            Section("Needs adjudication", [] if disputed.rows else ["Nothing does."], disputed),
        ],
        tables={
            "consensus.csv": Sheet.of([_label_row(each, overall) for each in labels]),
            "agreement.csv": checks,
            "needs-adjudication.csv": disputed,
            "needs-rating.csv": unrated,
        },
        summary=checks,
        gates=unmet,
    )
