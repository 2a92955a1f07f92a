"""The job, and its stages in order. Only the last comparisons, which cost little, involve two models."""

from jobs.ink_validation.inputs.fit import FIT, fit_shards
from jobs.ink_validation.inputs.ground_truth import TRUTH, GroundTruth, require_cover, truth_shard
from jobs.ink_validation.inputs.shapes import evaluated_shape
from jobs.ink_validation.inputs.sources import Source
from jobs.ink_validation.inputs.survey import SURVEY, Survey, survey_inputs
from jobs.ink_validation.inputs.training import OVERLAP, TrainingOverlap, TrainingShard
from jobs.ink_validation.ranking.crops import CROP, Crop, CropShard
from jobs.ink_validation.ranking.files import write_report
from jobs.ink_validation.ranking.findings import Findings, Key
from jobs.ink_validation.ranking.placings import place, pool, resample
from jobs.ink_validation.ranking.pooling import POOL
from jobs.ink_validation.ranking.resampling import RESAMPLE_MAP, strata_of
from jobs.ink_validation.ranking.spec import POOLED, Parameters
from jobs.ink_validation.ranking.submit import submit
from jobs.ink_validation.scoring.stage import SCORE, Scored, ScoreShard, Tallied, score_shard
from jobs.notes import Note
from jobs.runtime import Job, Report, Run
from jobs.stats import Design
from services.errors import InputError

MAX_POOLED_TILES = 2**16  # each costs two histograms in the memory of a shard that pools

Sources = dict[str, Source]  # by input
Surveys = dict[str, Survey]
Grounds = dict[str, GroundTruth]  # by segment


def plan(parameters: Parameters, run: Run) -> Report:
    sources, surveys = survey_inputs(parameters, run)
    grounds = _establish_truths(parameters, run, sources, surveys)
    strata = _strata(grounds)
    crops = _choose_crops(run, grounds)
    overlaps = _measure_overlaps(parameters, run, sources, grounds)

    shards = _score_shards(parameters, sources, grounds, crops)
    results = run.map(SCORE, list(shards.values()))
    scored = {shard.source.name: result for shard, result in zip(shards.values(), results, strict=True)}
    better_fits = _check_fits(parameters, run, sources, surveys, grounds, scored)

    tallies: dict[Key, Tallied] = dict(zip(shards, results, strict=True))
    tallies |= pool(run, shards, tallies, len(grounds))
    resampled = resample(parameters, run, tallies, strata)
    placings = {}
    for segment, sizes in strata.items():
        placings[segment] = place(parameters, run, segment, Design(tuple(sizes)), tallies, resampled)

    found = Findings(parameters, sources, surveys, scored, overlaps, better_fits, grounds, crops, placings)
    return write_report(found, run.blobs)


INK_RANKING = Job(
    name="ink-ranking",
    version=2,
    parameters=Parameters,
    submit=submit,
    plan=plan,
    stages=[SURVEY, TRUTH, CROP, OVERLAP, SCORE, FIT, POOL, RESAMPLE_MAP],
)


def _establish_truths(parameters: Parameters, run: Run, sources: Sources, surveys: Surveys) -> Grounds:
    shards = []
    for segment in parameters.segments.values():
        shapes = {name: parameters.shapes[name] for name in segment.inputs}
        shape = evaluated_shape(shapes, parameters.align, run.inputs.where)
        mask = sources[segment.mask] if segment.mask else None
        scored = [sources[name] for name in segment.scored]
        shards.append(truth_shard(parameters, sources[segment.labels], mask, scored, surveys, shape))
    grounds = dict(zip(parameters.segments, run.map(TRUTH, shards), strict=True))
    for name, segment in parameters.segments.items():
        require_cover([sources[each] for each in segment.scored], grounds[name])
    return grounds


def _strata(grounds: Grounds) -> dict[str, list[int]]:
    """For `pooled` and for each segment, the number of tiles in each stratum."""
    tiles = {name: len(ground.tiling.cells) for name, ground in grounds.items()}
    total = sum(tiles.values())
    if total > MAX_POOLED_TILES:
        raise InputError(
            f"The segments have {total:,} tiles, and the limit is {MAX_POOLED_TILES:,}. Raise --tile-size."
        )
    strata = {POOLED: strata_of(list(tiles.values()))}
    return strata | {name: [count] for name, count in tiles.items()}


def _choose_crops(run: Run, grounds: Grounds) -> dict[str, Crop]:
    shards = [CropShard(segment=name, truth=each.truth, box=each.view) for name, each in grounds.items()]
    return dict(zip(grounds, run.map(CROP, shards), strict=True))


def _measure_overlaps(
    parameters: Parameters, run: Run, sources: Sources, grounds: Grounds
) -> dict[str, TrainingOverlap]:
    shards = {}
    for name, segment in parameters.segments.items():
        for entry in segment.entries.values():
            if entry.training_mask:
                shards[entry.training_mask] = TrainingShard(
                    source=sources[entry.training_mask],
                    mask_rule=parameters.mask_rule,
                    mask_threshold=parameters.mask_threshold,
                    truth=grounds[name].truth,
                    reach=None,
                )
    results = run.map(OVERLAP, list(shards.values())) if shards else []
    return dict(zip(shards, results, strict=True))


def _score_shards(
    parameters: Parameters, sources: Sources, grounds: Grounds, crops: dict[str, Crop]
) -> dict[Key, ScoreShard]:
    shards = {}
    for name, segment in parameters.segments.items():
        ground = grounds[name].model_copy(update={"view": crops[name].view})  # the pictures show the crop
        for model, entry in segment.entries.items():
            for control, own in [(None, entry.prediction), *entry.controls.items()]:
                shard = score_shard(sources[own], ground, parameters.prediction_scale, parameters.threshold)
                shards[Key(name, model, control)] = shard
    return shards


def _check_fits(
    parameters: Parameters,
    run: Run,
    sources: Sources,
    surveys: Surveys,
    grounds: Grounds,
    scored: dict[str, Scored],
) -> dict[str, Note]:
    """Refuse any input that is misplaced. Returns what would make others fit better, by input."""
    shards = {}
    for name, segment in parameters.segments.items():
        labels = sources[segment.labels]
        for entry in segment.entries.values():
            others = [sources[each] for each in (segment.mask, *entry.inputs) if each]
            roc_auc = scored[entry.prediction].metrics.roc_auc
            for shard in fit_shards(
                labels, sources[entry.prediction], others, surveys, grounds[name], roc_auc, parameters.align
            ):
                shards[shard.source.name] = shard
    fits = run.map(FIT, list(shards.values())) if shards else []
    return {name: fit.better for name, fit in zip(shards, fits, strict=True) if fit.better}
