"""Every job, by the name that `submit` takes. A job's module is imported only when it is needed."""

from typing import NamedTuple


class Entry(NamedTuple):
    target: str  # the dotted name of a `Job`
    summary: str


JOBS: dict[str, Entry] = {
    "positive-holdout": Entry(
        "jobs.positive_holdout.plan:POSITIVE_HOLDOUT",
        "Freeze blind labels, then score frozen models on them.",
    ),
    "freeze-positive-holdout": Entry(
        "jobs.positive_holdout.plan:FREEZE", "Freeze blind labels into a snapshot, with no model."
    ),
    "evaluate-positive-holdout": Entry(
        "jobs.positive_holdout.plan:EVALUATE", "Score frozen models on a frozen snapshot."
    ),
    "ink-validation": Entry(
        "jobs.ink_validation.plan:INK_VALIDATION", "Score an ink map and its controls on held-out labels."
    ),
    "bootstrap": Entry("jobs.bootstrap.plan:BOOTSTRAP", "Weighted estimates and intervals from any table."),
}
