"""The reports of a freeze and of an evaluation: their files, their pages and their terminal summaries."""

from collections.abc import Sequence

from jobs.notes.numbers import count, percent, points
from jobs.positive_holdout.freeze.assembling import Frozen
from jobs.positive_holdout.freeze.cohort import FREEZE_REPORT, FROZEN, Cohort
from jobs.positive_holdout.report.files import REPORT_FILE, raster_files, text_files
from jobs.positive_holdout.report.limitations import caveats, limitations, model_caveats
from jobs.positive_holdout.report.overlays import LEGEND
from jobs.positive_holdout.scoring.counts import BACKGROUND_RATE, IOU, PRECISION, RECALL
from jobs.positive_holdout.scoring.evaluation import TITLES, Evaluation, ScoredCrop
from jobs.positive_holdout.shards import Drawn
from jobs.runtime import Report, Summary
from jobs.stats import Estimate
from services.blobs import Blobs

VERDICTS = "A difference is “above” or “below” if its whole interval is. “matches” means that it holds zero."


def with_interval(estimate: Estimate) -> str:
    show = points if estimate.is_difference else percent
    text = show(estimate.estimate)
    return f"{text} ({show(estimate.ci[0])} to {show(estimate.ci[1])})" if estimate.ci else text


def _cohort_context(cohort: Cohort) -> dict[str, object]:
    notes: dict[str, list[tuple[str, str]]] = {crop: [] for crop in cohort.records}
    for review in cohort.reviews:
        for sample in review.samples:
            if sample.notes.strip():
                notes[sample.id].append((review.reviewer, sample.notes))
    return {
        "cohort": cohort,
        "protocol": cohort.protocol,
        "freeze": cohort.report,
        "deferred": [each for each in cohort.report.decisions if not each.eligible],
        "notes": notes,
        "caveats": caveats(cohort),
        "limitations": limitations(cohort),
    }


def _cohort_line(cohort: Cohort) -> str:
    kind = {"ai": "AI", "human": "human"}[cohort.protocol.annotation_schema.reviewer_type]
    reviews = len(cohort.reviews)
    by = f"the consensus of {reviews} {kind} reviews" if reviews > 1 else f"one {kind} review"
    return f"{len(cohort.eligible):,} of {len(cohort.records):,} selected crops are eligible, by {by}."


def freeze_report(frozen: Frozen) -> Report:
    report = frozen.cohort.report
    lines = [_cohort_line(frozen.cohort), *report.limitations]
    if (observed := report.minimum_reference_distance_observed_m) is not None:
        required = report.minimum_reference_distance_required_m
        lines.insert(
            1, f"The nearest reference is {count(observed)} m away; {count(required)} m are required."
        )
    return Report(
        main=FREEZE_REPORT,
        summary=Summary(lines=[*caveats(frozen.cohort), *lines]),
        template="jobs.positive_holdout.report:positive_freeze.html",
        context=_cohort_context(frozen.cohort),
        files=frozen.files,
        blob_files=frozen.blob_files,
    )


def _summary(evaluation: Evaluation) -> Summary:
    protocol, pooled = evaluation.cohort.protocol, evaluation.pooled
    rates = evaluation.rates
    rows = [
        [role, *(with_interval(evaluation.interval(role, rate)) for rate in rates)] for role in protocol.roles
    ]
    for role in protocol.roles[1:]:
        changes = [evaluation.change(role, rate) for rate in rates]
        cells = [f"{with_interval(change)} {change.verdict or ''}".strip() for change in changes]
        rows.append([f"{role} − {protocol.roles[0]}, points", *cells])
    lines = [
        *caveats(evaluation.cohort),
        *model_caveats(evaluation),
        _cohort_line(evaluation.cohort),
        f"Scored on {pooled.supervised_positive_pixels:,} positive and "
        f"{pooled.supervised_background_pixels:,} background pixels; "
        f"{percent(evaluation.coverage['ignored_coverage'])} are ignored. "
        f"Device: {evaluation.predictions.device or 'none'}.",
        *evaluation.interval(protocol.headline_role, RECALL).warnings,
    ]
    if others := evaluation.other_warnings():
        lines.append(
            f"The other intervals have warnings of their own, which the report lists: {len(others)}."
        )
    if len(protocol.roles) > 1:
        lines.append(VERDICTS)
    if protocol.complete_labels:  # five intervals side by side are wider than a terminal
        table = zip(["95% intervals", *(TITLES[rate] for rate in rates)], *rows, strict=True)
        columns, *turned = map(list, table)
        return Summary(lines=lines, columns=columns, rows=turned)
    columns = ["model", "recall (95% interval)", "background rate (95% interval)"]
    return Summary(lines=lines, columns=columns, rows=rows)


def evaluation_report(
    evaluation: Evaluation,
    ranked: Sequence[ScoredCrop],
    drawn: Sequence[Drawn],
    blobs: Blobs,
    frozen: Frozen | None,
) -> Report:
    """`drawn` has the pictures of the first of the `ranked` crops."""
    files, blob_files = text_files(evaluation), raster_files(evaluation)
    if frozen:
        files |= {f"{FROZEN}/{name}": data for name, data in frozen.files.items()}
        blob_files |= {f"{FROZEN}/{name}": digest for name, digest in frozen.blob_files.items()}
    pictures = [
        (crop, blobs.read(each.photograph), [blobs.read(overlay) for overlay in each.overlays])
        for crop, each in zip(ranked, drawn, strict=False)
    ]
    context = {
        **_cohort_context(evaluation.cohort),
        "caveats": [*caveats(evaluation.cohort), *model_caveats(evaluation)],
        "evaluation": evaluation,
        "pictures": pictures,
        "listed": ranked[len(drawn) :],
        "legend": LEGEND,
        "with_interval": with_interval,
        "verdicts": VERDICTS,
        "titles": TITLES,
        "RECALL": RECALL,
        "IOU": IOU,
        "PRECISION": PRECISION,
        "BACKGROUND_RATE": BACKGROUND_RATE,
    }
    return Report(
        REPORT_FILE,
        _summary(evaluation),
        "jobs.positive_holdout.report:positive_evaluation.html",
        context,
        files,
        blob_files,
    )
