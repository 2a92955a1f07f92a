"""What the terminal shows when a freeze or an evaluation ends."""

from jobs.notes.numbers import count, percent
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.report.disputes import dispute_lines
from jobs.positive_holdout.report.limitations import caveats, model_caveats
from jobs.positive_holdout.report.phrases import VERDICTS, headline_warnings, other_warnings, with_interval
from jobs.positive_holdout.rulings.reporting import ruling_lines
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.runtime import Summary

MAX_RATES_SIDE_BY_SIDE = 2  # more intervals than this are wider than a terminal
GPU_UNUSABLE = (
    "Inference ran on the CPU, because the GPU's driver is too old for torch or does not work. "
    "`holdout-jobs doctor` on that machine says which."
)


def freeze_summary(cohort: Cohort) -> Summary:
    report = cohort.report
    lines = [*caveats(cohort), eligible_line(cohort), *ruling_lines(report.rulings)]
    observed = report.minimum_reference_distance_observed_m
    required = report.minimum_reference_distance_required_m
    if observed is not None:
        lines.append(f"The nearest reference is {count(observed)} m away; {count(required)} m are required.")
    for limitation in report.limitations:
        if limitation not in lines:
            lines.append(limitation)
    return Summary(lines=lines)


def evaluation_summary(evaluation: Evaluation) -> Summary:
    lines = _evaluation_lines(evaluation)
    rows = _interval_rows(evaluation)
    labels = [rate.label for rate in evaluation.rates]
    if len(labels) <= MAX_RATES_SIDE_BY_SIDE:
        headings = [f"{label} (95% interval)" for label in labels]
        return Summary(lines=lines, columns=["Model", *headings], rows=rows)

    # Turn the table, so that each rate has a row.
    first_column = ["95% intervals", *labels]
    turned = [list(cells) for cells in zip(first_column, *rows, strict=True)]
    return Summary(lines=lines, columns=turned[0], rows=turned[1:])


def eligible_line(cohort: Cohort) -> str:
    kind = "AI" if cohort.protocol.annotation_schema.reviewer_type == "ai" else "human"
    reviews = len(cohort.reviews)
    rule = "majority" if cohort.protocol.consensus == "majority" else "consensus"
    source = f"the {rule} of {reviews} {kind} reviews" if reviews > 1 else f"one {kind} review"
    return f"{len(cohort.eligible):,} of {len(cohort.records):,} selected crops are eligible, by {source}."


def _scored_line(evaluation: Evaluation) -> str:
    positive = evaluation.pooled.supervised_positive_pixels
    background = evaluation.pooled.supervised_background_pixels
    ignored = percent(evaluation.coverage["ignored_coverage"])
    device = evaluation.predictions.device or "none"
    return (
        f"Scored on {positive:,} positive and {background:,} background pixels; "
        f"{ignored} are ignored. Device: {device}. Intervals: {evaluation.protocol.interval_method}."
    )


def _evaluation_lines(evaluation: Evaluation) -> list[str]:
    lines = [
        *caveats(evaluation.cohort),
        *model_caveats(evaluation),
        eligible_line(evaluation.cohort),
        _scored_line(evaluation),
        *dispute_lines(evaluation.disputes, evaluation.protocol),
        *headline_warnings(evaluation),
    ]
    if evaluation.predictions.gpu_unusable:
        lines.append(GPU_UNUSABLE)
    others = len(other_warnings(evaluation))
    if others:
        lines.append(f"The other intervals have warnings of their own, which the report lists: {others}.")
    if len(evaluation.protocol.roles) > 1:
        lines.append(VERDICTS)
    return lines


def _interval_rows(evaluation: Evaluation) -> list[list[str]]:
    """A row for each model and then for each difference, with a cell for each rate."""
    roles = evaluation.protocol.roles
    rows = []
    for role in roles:
        row = [role]
        for rate in evaluation.rates:
            row.append(with_interval(evaluation.interval(role, rate)))
        rows.append(row)

    baseline, *others = roles
    for role in others:
        row = [f"{role} − {baseline}, points"]
        for rate in evaluation.rates:
            change = evaluation.change(role, rate)
            cell = with_interval(change)
            if change.verdict:
                cell += f" {change.verdict}"
            row.append(cell)
        rows.append(row)
    return rows
