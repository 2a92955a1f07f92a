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
    "map": Entry("jobs.mapping.plan:MAP", "Run a frozen model over a whole raster."),
    "map-sample": Entry(
        "jobs.map_accuracy.sampling.plan:MAP_SAMPLE", "Draw a random sample of a map's pixels or tiles."
    ),
    "map-accuracy": Entry(
        "jobs.map_accuracy.estimating.plan:MAP_ACCURACY",
        "Estimate areas and accuracy from a labelled sample.",
    ),
    "ink-validation": Entry(
        "jobs.ink_validation.plan:INK_VALIDATION", "Score an ink map and its controls on held-out labels."
    ),
    "ink-ranking": Entry(
        "jobs.ink_validation.ranking.plan:INK_RANKING", "Rank several ink models on several segments."
    ),
    "bootstrap": Entry("jobs.bootstrap.plan:BOOTSTRAP", "Weighted estimates and intervals from any table."),
    "operating-points": Entry(
        "jobs.warning_study.operating_points.plan:OPERATING_POINTS", "Freeze thresholds for each alert load."
    ),
    "sample": Entry(
        "jobs.warning_study.sampling.plan:SAMPLE", "Draw a warning study's clips and rater queues."
    ),
    "consensus": Entry(
        "jobs.warning_study.consensus.plan:CONSENSUS", "Turn raters' records into one label a clip."
    ),
    "warning-study": Entry(
        "jobs.warning_study.analysis.plan:WARNING_STUDY", "Compare alerting systems on the rated clips."
    ),
    "state-sample": Entry(
        "jobs.warning_study.state.sample:STATE_SAMPLE", "Draw windows in which to check an automatic state."
    ),
    "state-validation": Entry(
        "jobs.warning_study.state.validation:STATE_VALIDATION", "Measure an automatic state against raters."
    ),
}
