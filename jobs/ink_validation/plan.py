"""The job, and its stages in order."""

from jobs.ink_validation.arrays_digest import DigestShard
from jobs.ink_validation.findings import Findings, MapFindings
from jobs.ink_validation.ground_truth import TruthShard
from jobs.ink_validation.intervals import block_bootstrap
from jobs.ink_validation.report import write_report
from jobs.ink_validation.scoring import ScoreShard
from jobs.ink_validation.shards import DIGEST, OVERLAP, SCORE, TRUTH
from jobs.ink_validation.spec import (
    LABELS,
    PREDICTION,
    TRAINING_MASK,
    VALIDATION_MASK,
    Parameters,
    Source,
    control_input,
    evaluated_shape,
)
from jobs.ink_validation.submit import submit
from jobs.ink_validation.training import TrainingShard
from jobs.resampling import RESAMPLE
from jobs.runtime import Job, Report, Run


def plan(parameters: Parameters, run: Run) -> Report:
    sources = {
        name: Source(name=name, sha256=run.inputs.digest(name), shape=shape)
        for name, shape in sorted(parameters.shapes.items())
    }
    ground = run.one(
        TRUTH,
        TruthShard(
            labels=sources[LABELS],
            mask=sources[VALIDATION_MASK],
            label_scale=parameters.label_scale,
            label_threshold=parameters.label_threshold,
            mask_rule=parameters.mask_rule,
            shape=evaluated_shape(parameters.shapes, parameters.align, run.inputs.where),
            tile_size=parameters.tile_size,
        ),
    )
    truth, scale = ground.truth, parameters.prediction_scale

    overlap = None
    if training := sources.get(TRAINING_MASK):
        reach = parameters.window[1:] if parameters.window else None
        overlap = run.one(
            OVERLAP, TrainingShard(source=training, mask_rule=parameters.mask_rule, truth=truth, reach=reach)
        )

    shards = [
        ScoreShard(
            source=sources[name],
            scale=scale,
            threshold=parameters.threshold,
            truth=truth,
            pixels=ground.pixels,
            tiling=ground.tiling,
            view=ground.view,
        )
        for name in parameters.scored
    ]
    scored = run.map(SCORE, shards)

    controls = {name: sources[control_input(name)] for name in parameters.controls}
    digest = run.one(
        DIGEST, DigestShard(prediction=sources[PREDICTION], controls=controls, scale=scale, truth=truth)
    )
    intervals = block_bootstrap(run, scored, len(ground.tiling.cells), parameters.bootstrap)

    maps = [
        MapFindings(name, shard.source, own_scores, own_intervals)
        for name, shard, own_scores, own_intervals in zip(
            [PREDICTION, *controls], shards, scored, intervals, strict=True
        )
    ]
    return write_report(Findings(parameters, sources, ground, overlap, maps, digest.sha256), run.blobs)


INK_VALIDATION = Job(
    name="ink-validation",
    version=1,
    parameters=Parameters,
    submit=submit,
    plan=plan,
    stages=[TRUTH, OVERLAP, SCORE, DIGEST, RESAMPLE],
)
