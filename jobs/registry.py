"""Every job, by the name that `submit` takes. A job's module is imported only when it is needed."""

JOBS: dict[str, str] = {
    "positive-holdout": "jobs.positive_holdout.plan:POSITIVE_HOLDOUT",
    "freeze-positive-holdout": "jobs.positive_holdout.plan:FREEZE",
    "evaluate-positive-holdout": "jobs.positive_holdout.plan:EVALUATE",
}
