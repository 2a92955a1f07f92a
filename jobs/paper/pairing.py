"""The difference of each figure between two bundles, with its interval, if both looked at the same items.

Two intervals that overlap do not show that a difference is chance: the same hard clusters widen both. So
both bundles' totals go into one bootstrap, as those of two models in one run do.
"""

import pkgutil
from dataclasses import replace

from pydantic import BaseModel

from jobs.paper.opening import OpenBundle
from jobs.paper.pairable import Pairable, UnpairedError
from jobs.stats import Estimand, Method, difference, estimate
from jobs.stats.intervals import Verdict
from jobs.stats.packing import pack
from services.errors import MismatchError

# The function that makes a `Pairable` of a bundle, by job. By name, since this package imports no family.
_PAIRABLE_OF = {
    "positive-holdout": "jobs.positive_holdout.pairing:pairable_of",
    "evaluate-positive-holdout": "jobs.positive_holdout.pairing:pairable_of",
    "ink-validation": "jobs.ink_validation.pairing:pairable_of",
    "bootstrap": "jobs.bootstrap.pairing:pairable_of",
}


class PairedFigure(BaseModel, frozen=True):
    figure: str
    model_a: str  # empty for a job that has no models
    model_b: str
    a: float | None
    b: float | None
    difference: float | None  # b − a
    ci: tuple[float, float] | None
    verdict: Verdict | None
    descriptive: bool
    warnings: list[str]
    warning_codes: list[object]


class Paired(BaseModel, frozen=True):
    clusters: int
    method: Method
    level: float
    resamples: int  # or the table's replicate weights, if it has those
    seed: int
    figures: list[PairedFigure]


def pair(a: OpenBundle, b: OpenBundle) -> Paired:
    """The intervals are made with the settings of `b`. Raises `UnpairedError`."""
    first, second = _pairables(a, b)
    for reason, items in first.items.items():
        if second.items.get(reason) != items:
            raise UnpairedError(reason)
    if pack(first.design) != pack(second.design):
        raise UnpairedError("They have other clusters.")

    keys = _figures_of_both(first, second)
    estimands: dict[str, Estimand] = {}
    for index, (model_a, model_b, figure) in enumerate(keys):
        of_a = estimands[f"a {index}"] = first.estimands[model_a][figure]
        of_b = estimands[f"b {index}"] = second.estimands[model_b][figure]
        estimands[f"change {index}"] = _change(of_a, of_b)
    settings = second.settings
    estimates = estimate(second.design, estimands, settings)

    figures = []
    for index, (model_a, model_b, figure) in enumerate(keys):
        change = estimates[f"change {index}"]
        paired = PairedFigure(
            figure=figure,
            model_a=model_a,
            model_b=model_b,
            a=estimates[f"a {index}"].estimate,
            b=estimates[f"b {index}"].estimate,
            difference=change.estimate,
            ci=change.ci,
            verdict=change.verdict,
            descriptive=change.descriptive,
            warnings=list(change.warnings),
            warning_codes=[warning.as_code() for warning in change.warnings],
        )
        figures.append(paired)
    if replicates := second.design.replicates:
        settings = replace(settings, resamples=len(replicates.scales))
    return Paired(clusters=second.design.clusters, figures=figures, **vars(settings))


def _change(of_a: Estimand, of_b: Estimand) -> Estimand:
    """Each bundle has its own copy of the same rows, which a difference cannot know, and would miscount."""
    change = difference(of_b, of_a)
    rows = max(of_a.support.rows, of_b.support.rows)
    return replace(change, support=replace(change.support, rows=rows))


def _pairables(a: OpenBundle, b: OpenBundle) -> tuple[Pairable, Pairable]:
    job_a, job_b = a.run_file.spec.job, b.run_file.spec.job
    if job_a != job_b and _PAIRABLE_OF.get(job_a, job_a) != _PAIRABLE_OF.get(job_b, job_b):
        raise UnpairedError("They are results of different jobs.")
    if job_a not in _PAIRABLE_OF:
        raise UnpairedError(f"The job {job_a} has none between two runs.")
    return _pairable(a), _pairable(b)


def _pairable(bundle: OpenBundle) -> Pairable:
    pairable_of = pkgutil.resolve_name(_PAIRABLE_OF[bundle.run_file.spec.job])
    try:
        pairable: Pairable = pairable_of(bundle)
    except (LookupError, TypeError, ValueError) as error:  # its hashes hold, but anyone can rewrite those
        raise MismatchError(
            f"{bundle.where}: its files are not as its job writes them ({error!r:.200}). "
            "Check it with `holdout-jobs verify --recompute`."
        ) from None
    return pairable


def _figures_of_both(first: Pairable, second: Pairable) -> list[tuple[str, str, str]]:
    """Each bundle's main model against the other's, and then each other model that has one name in both."""
    models = [(first.main_model, second.main_model)]
    for model in first.estimands:
        if model in second.estimands and (model, model) not in models:
            models.append((model, model))

    keys = []
    for model_a, model_b in models:
        for figure in first.estimands[model_a]:
            if figure in second.estimands[model_b]:
                keys.append((model_a, model_b, figure))
    if not keys:
        raise UnpairedError("They have no figure of the same name and kind, over the same rows.")
    return keys
