"""Writes a paragraph for a paper's methods section. It says only what the bundle itself records."""

from pydantic import BaseModel, ValidationError

from jobs.notes.numbers import counted
from jobs.paper.opening import OpenBundle
from jobs.runtime.ledger import History

_OF_AN_EVALUATION = (
    "Each model's predictions were compared pixel by pixel with frozen labels that were declared to be made "
    "blind to the models. Pixels that stayed disputed were not scored, and rates pool all the crops."
)
# What holds for every run of a job. A job that is not here gets the rest of the paragraph.
_WHAT_WAS_DONE = {
    "positive-holdout": _OF_AN_EVALUATION,
    "evaluate-positive-holdout": _OF_AN_EVALUATION,
    "freeze-positive-holdout": "The reviews were frozen into one mask for each crop, and no model was run.",
    "map": "A frozen model was run over the whole raster. Counts of its pixels are no estimates of area.",
    "map-sample": "A stratified random sample of the map was drawn, for labelling blind to the map.",
    "map-accuracy": "Areas and accuracies were estimated from reference labels on a stratified random sample "
    "of the map, with each stratum weighted by its size. Intervals are score intervals, which allow for "
    "errors that a stratum's sample did not show.",
    "ink-validation": "The map of predicted ink was compared pixel by pixel with the labels in the "
    "validation mask. Square tiles were the clusters.",
    "ink-ranking": "The models were ranked by ROC AUC on the same pixels. Square tiles were the clusters, "
    "within segments. Differences were widened for the many comparisons, and for unseen failures.",
    "bootstrap": "The figures were estimated from the rows of one table, with the design noted below.",
    "operating-points": "Each system's thresholds were frozen at the registered loads of alerts.",
    "sample": "Clips were drawn with the registered design, and their inclusion probabilities were recorded.",
    "consensus": "The raters' records were combined into one label for each clip by the registered rules.",
    "warning-study": "The alerting systems were compared on a probability sample of rated clips, weighted by "
    "the inverse of their inclusion probabilities. Devices were the clusters.",
    "state-sample": "Windows were drawn in strata, and their inclusion probabilities were recorded.",
    "state-validation": "The automatic state was compared with raters' labels on a stratified sample of "
    "windows, weighted by the inverse of their inclusion probabilities. The registered 95% intervals are "
    "percentile intervals from a bootstrap of devices. The interval for shares also allows for misses that "
    "were not drawn.",
}
_INTERVALS = {
    "korn-graubard": "Korn-Graubard intervals for shares and their differences, and t intervals from a "
    "Rao-Wu cluster bootstrap for any other figure",
    "rao-wu": "t intervals from a Rao-Wu cluster bootstrap",
    "percentile": "percentile intervals from a cluster bootstrap",
}
_INTERVALS_OF_STUDY = {
    "registered": "The 95% intervals are percentile intervals from a cluster bootstrap, as registered. "
    "Recall among flagged events has a Korn-Graubard interval.",
    "repaired": "The 95% intervals are Korn-Graubard intervals for shares, and t intervals for times and "
    "rates. Those of recall and lead time allow for three more events that every system missed.",
}
_CLUSTERS = {"spatial_group": "Spatial groups were the clusters.", "id": "Crops were the clusters."}


class _Intervals(BaseModel, frozen=True):
    """The fields in which a main result file says how its intervals were made."""

    method: str
    level: float
    resamples: int
    seed: int
    cluster: object = None


def methods_paragraph(bundle: OpenBundle) -> str:
    run_file = bundle.run_file
    spec = run_file.spec
    sentences = [
        f"The results were computed with Holdout Jobs {run_file.release} "
        f"(job {spec.job}, method version {spec.method_version}).",
        _WHAT_WAS_DONE.get(spec.job, ""),
        *_of_intervals(bundle),
        _of_history(run_file.history),
        f"The evidence bundle pins its {counted(len(spec.inputs), 'input file')} by SHA-256, "
        "and the program can derive every figure from them again.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _of_intervals(bundle: OpenBundle) -> list[str]:
    report = bundle.report
    if not isinstance(report, dict):
        return []
    design = report.get("design")
    if bundle.run_file.spec.job == "warning-study":
        return [_INTERVALS_OF_STUDY.get(str(design), "")]
    if isinstance(design, dict) and design.get("survey"):
        return ["The intervals follow the survey's design, as noted below."]
    try:
        stated = _Intervals.model_validate(report.get("intervals", report))
    except ValidationError:  # the job has no intervals, or its notes describe them
        return []
    if stated.method not in _INTERVALS:
        return []
    return [
        f"The {100 * stated.level:g}% intervals are {_INTERVALS[stated.method]} "
        f"({stated.resamples:,} resamples, seed {stated.seed}).",
        _CLUSTERS.get(str(stated.cluster), ""),
    ]


def _of_history(history: History) -> str:
    """A figure that was the best of several tries means less, so its reader must be told of them."""
    others = []
    for look in history.earlier_looks:
        if look.kind == "run" and not look.differs_only_in_version:
            others.append(look)
    if not others:
        return ""
    runs = counted(len(others), "earlier run")
    return f"The ledger lists {runs} on some of the same items, as the report shows."
