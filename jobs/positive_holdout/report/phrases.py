"""How the page and the terminal put an evaluation's intervals into words."""

from jobs.notes import Note
from jobs.notes.numbers import percent, points, with_limits
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.rates import RECALL
from jobs.stats import Estimate

VERDICTS = (
    "A difference is “above” or “below” if its whole interval lies on that side of zero. Otherwise it "
    "“matches”: there is no clear gap, which does not show that the models are equal."
)


def with_interval(estimate: Estimate) -> str:
    """Such as `92.1% (85.0% to 96.3%)`. A difference is in percentage points."""
    show = points if estimate.is_difference else percent
    return with_limits(estimate.estimate, estimate.ci, show)


def headline_warnings(evaluation: Evaluation) -> tuple[Note, ...]:
    recall = evaluation.interval(evaluation.protocol.headline_role, RECALL)
    return recall.warnings


def other_warnings(evaluation: Evaluation) -> list[str]:
    """The warnings of the other intervals that the headline's do not cover, each under its title."""
    roles = evaluation.protocol.roles
    estimates = []
    for role in roles:
        for rate in evaluation.rates:
            title = f"{rate.label}, {role}"
            estimates.append((title, evaluation.interval(role, rate)))
            if role != roles[0]:
                estimates.append((f"{title}, difference", evaluation.change(role, rate)))

    covered = headline_warnings(evaluation)
    lines = []
    for title, estimate in estimates:
        for warning in estimate.warnings:
            if warning not in covered:
                lines.append(f"{title}. {warning}")
    return lines
