"""The job, and its stages in order."""

from jobs.ink_validation.inputs.arrays_digest import DIGEST, DigestShard
from jobs.ink_validation.inputs.fit import FIT, fit_shards
from jobs.ink_validation.inputs.ground_truth import TRUTH, GroundTruth, require_cover, truth_shard
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.inputs.sources import Source
from jobs.ink_validation.inputs.survey import SURVEY, Survey, survey_inputs
from jobs.ink_validation.inputs.training import OVERLAP, TrainingOverlap, TrainingShard
from jobs.ink_validation.report.files import write_report
from jobs.ink_validation.report.findings import Findings, MapFindings
from jobs.ink_validation.scoring.intervals import block_bootstrap
from jobs.ink_validation.scoring.stage import SCORE, Scored, score_shard
from jobs.ink_validation.spec import (
    LABELS,
    PREDICTION,
    TRAINING_MASK,
    VALIDATION_MASK,
    Parameters,
    control_input,
)
from jobs.ink_validation.submit import submit
from jobs.notes import Note
from jobs.resampling import RESAMPLE
from jobs.runtime import Job, Report, Run

Sources = dict[str, Source]  # by input


def plan(parameters: Parameters, run: Run) -> Report:
    sources, surveys = survey_inputs(parameters, run)
    ground = _establish_truth(parameters, run, sources, surveys)
    overlap = _measure_overlap(parameters, run, sources, ground)
    scored = _score(parameters, run, sources, ground)
    better_fit = _check_fits(parameters, run, sources, surveys, ground, scored[0].metrics.roc_auc)
    arrays_sha256 = _digest_arrays(parameters, run, sources, ground)
    intervals = block_bootstrap(run, scored, len(ground.tiling.cells), parameters.bootstrap)

    maps = []
    for index, name in enumerate([PREDICTION, *parameters.controls]):
        source = sources[parameters.scored[index]]
        maps.append(MapFindings(name, source, scored[index], intervals[index]))
    found = Findings(
        parameters=parameters,
        sources=sources,
        surveys=surveys,
        ground=ground,
        overlap=overlap,
        maps=maps,
        arrays_sha256=arrays_sha256,
        better_fit=better_fit,
    )
    return write_report(found, run.blobs)


INK_VALIDATION = Job(
    name="ink-validation",
    version=2,
    parameters=Parameters,
    submit=submit,
    plan=plan,
    stages=[SURVEY, TRUTH, OVERLAP, SCORE, FIT, DIGEST, RESAMPLE],
)


def _establish_truth(
    parameters: Parameters, run: Run, sources: Sources, surveys: dict[str, Survey]
) -> GroundTruth:
    scored = [sources[name] for name in parameters.scored]
    shape = evaluated_shape(parameters.shapes, parameters.align, run.inputs.where)
    shard = truth_shard(parameters, sources[LABELS], sources[VALIDATION_MASK], scored, surveys, shape)
    ground = run.one(TRUTH, shard)
    require_cover(scored, ground)
    return ground


def _measure_overlap(
    parameters: Parameters, run: Run, sources: Sources, ground: GroundTruth
) -> TrainingOverlap | None:
    if TRAINING_MASK not in sources:
        return None
    shard = TrainingShard(
        source=sources[TRAINING_MASK],
        mask_rule=parameters.mask_rule,
        mask_threshold=parameters.mask_threshold,
        truth=ground.truth,
        reach=parameters.window[1:] if parameters.window else None,
    )
    return run.one(OVERLAP, shard)


def _score(parameters: Parameters, run: Run, sources: Sources, ground: GroundTruth) -> list[Scored]:
    shards = []
    for name in parameters.scored:
        shards.append(score_shard(sources[name], ground, parameters.prediction_scale, parameters.threshold))
    return run.map(SCORE, shards)


def _check_fits(
    parameters: Parameters,
    run: Run,
    sources: Sources,
    surveys: dict[str, Survey],
    ground: GroundTruth,
    roc_auc: float | None,
) -> Note | None:
    """Refuse any input that is misplaced. Returns what would make the prediction fit better, if anything."""
    others = list(sources.values())
    shards = fit_shards(
        sources[LABELS], sources[PREDICTION], others, surveys, ground, roc_auc, parameters.align
    )
    if not shards:
        return None
    return run.map(FIT, shards)[0].better


def _digest_arrays(parameters: Parameters, run: Run, sources: Sources, ground: GroundTruth) -> str:
    shard = DigestShard(
        prediction=sources[PREDICTION],
        controls={name: sources[control_input(name)] for name in parameters.controls},
        scale=parameters.prediction_scale,
        truth=ground.truth,
    )
    return run.one(DIGEST, shard).sha256
