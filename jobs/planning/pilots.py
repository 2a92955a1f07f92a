"""Makes the subject of a plan from a pilot's bundle of the bootstrap, holdout or ink job."""

import json
from collections.abc import Callable
from dataclasses import replace

from jobs.notes import Note
from jobs.planning import wordings
from jobs.planning.bundles import Resampled
from jobs.planning.pilot_clusters import PilotClusters
from jobs.planning.subject import InPilot, Subject, choose_figure
from jobs.positive_holdout.freeze.cohort import protocol_among
from jobs.runtime import Run
from jobs.runtime.job import find_job
from jobs.stats import Design, Estimate, estimate
from jobs.stats.wordings import DOMINANT_WEIGHTS
from services.errors import InputError

HOLDOUT_JOBS = ("positive-holdout", "evaluate-positive-holdout")
INK_JOB = "ink-validation"
CLUSTER_JOBS = ("bootstrap", *HOLDOUT_JOBS, INK_JOB)

ENOUGH_FOR_A_PILOT = 30
FEWEST_FOR_A_PILOT = 3


def cluster_subject(
    run: Run, where: str, figure: str | None, population: int | None, *, is_difference: bool
) -> Subject:
    job = run.spec.job
    if job in HOLDOUT_JOBS and protocol_among(run.inputs).design:
        raise InputError(
            f"{where}: is a holdout of a map's sampled tiles, whose intervals the planner does not simulate. "
            "Run map-accuracy on the same tiles, and give that as the pilot."
        )
    resampled = _what_is_resampled(run)
    design = _checked_design(resampled.design, job, population, where)
    settings = resampled.settings

    keys = {}
    for key, estimand in resampled.estimands.items():
        if estimand.has_verdict or not is_difference:
            keys[_name_of(key, run)] = key
    if not keys:
        raise InputError(f"{where}: compares no two models. Run the pilot with both, or plan from guesses.")
    name = choose_figure(figure, keys, where)
    key = keys[name]
    convert: Callable[[float], float] = float
    if job == INK_JOB and key == "0 iou" and settings.method == "korn-graubard":
        key, convert = "0 f1", _iou_of_f1  # as the job derives that interval
    estimand = resampled.estimands[key]

    found = estimate(resampled.design, {name: estimand}, settings)[name]
    clusters = estimand.support.fewest_clusters
    if found.estimate is None or found.ci is None or clusters < FEWEST_FOR_A_PILOT:
        raise InputError(
            f"{where}: {name} has no interval, or rests on under {FEWEST_FOR_A_PILOT} clusters. "
            "Label a larger pilot, or plan from guesses."
        )
    notes = _doubts(found, clusters)
    if estimand.shares and settings.method != "korn-graubard":
        notes.append(wordings.OLDER_METHOD(method=settings.method))

    crops = max(each.support.rows for each in resampled.estimands.values())
    drawn_from = PilotClusters(design, estimand, settings, convert)
    low, high = map(convert, found.ci)
    return Subject(
        name=name,
        population=drawn_from,
        unit=_unit_of(run),
        level=settings.level,
        is_share=bool(estimand.shares),
        notes=notes,
        pilot=InPilot(job, design.clusters, convert(found.estimate), (low, high)),
        items_a_unit=crops / design.clusters if job in HOLDOUT_JOBS else None,
        strata=design.strata,
        allocate=drawn_from.allocate,
    )


def _what_is_resampled(run: Run) -> Resampled:
    job = find_job(run.spec.job)
    assert job
    try:
        job.report(run)
    except Resampled as resampled:
        return resampled
    raise InputError(f"This run of {job.name} has no intervals to plan from.")


def _checked_design(design: Design, job: str, population: int | None, where: str) -> Design:
    if design.cells:
        raise InputError(
            f"{where}: has calibrated or replicate weights, which a larger study would not share. "
            "Run the pilot again with its clusters, strata and plain weights."
        )
    if population is None:
        return design
    if job != "bootstrap":
        raise InputError(f"--population-size: the intervals of {job} make no use of it. Leave it out.")
    if design.strata:
        raise InputError("--population-size: each stratum needs its own. Give it when you run the pilot.")
    if population < design.clusters:
        raise InputError(f"--population-size {population}: the pilot alone has {design.clusters:,} clusters.")
    return replace(design, populations=(float(population),))


def _doubts(found: Estimate, clusters: int) -> list[Note]:
    notes = []
    if not found.se:
        notes.append(wordings.UNVARYING_PILOT())
    if clusters < ENOUGH_FOR_A_PILOT:
        notes.append(wordings.SMALL_PILOT(units=clusters, needed=ENOUGH_FOR_A_PILOT))
    if any(note.code == DOMINANT_WEIGHTS.code for note in found.warnings):
        notes.append(wordings.UNEQUAL_CLUSTERS())
    return notes


def _iou_of_f1(f1: float) -> float:
    return f1 / (2 - f1)


def _unit_of(run: Run) -> str:
    parameters = run.spec.model_dump()["parameters"]
    if run.spec.job == INK_JOB:
        side = parameters["tile_size"]
        return f"tiles of {side}×{side} pixels"
    if run.spec.job in HOLDOUT_JOBS:
        return f"clusters ({protocol_among(run.inputs).bootstrap.cluster})"
    columns = parameters["question"]["cluster"]
    return f"clusters ({', '.join(columns)})" if columns else "rows"


def _name_of(key: str, run: Run) -> str:
    """What users call an estimand, from the job's own key for it."""
    if run.spec.job == INK_JOB:
        index, *less, metric = key.split()
        if index == "0":
            return metric
        control = run.spec.model_dump()["parameters"]["controls"][int(index) - 1]
        return f"{metric} minus {control}" if less else f"{metric} of {control}"
    if run.spec.job in HOLDOUT_JOBS and key.startswith("["):  # a study with classes
        role, figure, class_name, is_change = json.loads(key)
        words = [role, figure, class_name, "change" if is_change else None]
        return " ".join(word for word in words if word)
    return key
