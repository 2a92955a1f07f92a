"""From each map's tiles to the models' order: pooling, resampling, and the comparisons."""

from collections import defaultdict
from collections.abc import Mapping

from jobs.ink_validation.ranking.findings import Control, Key, Placing
from jobs.ink_validation.ranking.pooling import POOL, Part, PoolShard
from jobs.ink_validation.ranking.ranks import paired_difference, standings
from jobs.ink_validation.ranking.resampling import RESAMPLE_MAP, Resampled, ResampleShard, contender_of
from jobs.ink_validation.ranking.spec import POOLED, Parameters
from jobs.ink_validation.scoring.stage import ScoreShard, Tallied
from jobs.runtime import Run
from jobs.stats import Design

Strata = Mapping[str, list[int]]  # by segment, `pooled` among them


def pool(
    run: Run, shards: Mapping[Key, ScoreShard], tallies: Mapping[Key, Tallied], segments: int
) -> dict[Key, Tallied]:
    """Only a model or a control that has every segment is pooled."""
    parts = defaultdict(list)
    for key, shard in shards.items():
        parts[key._replace(segment=POOLED)].append(Part(shard=shard, tiles=tallies[key].tiles))
    if segments == 1:
        return {key._replace(segment=POOLED): tallied for key, tallied in tallies.items()}
    complete = {key: own for key, own in parts.items() if len(own) == segments}
    if not complete:
        return {}
    results = run.map(POOL, [PoolShard(title=key.title, parts=own) for key, own in complete.items()])
    return dict(zip(complete, results, strict=True))


def resample(
    parameters: Parameters, run: Run, tallies: Mapping[Key, Tallied], strata: Strata
) -> dict[Key, Resampled]:
    shards = []
    for key, tallied in tallies.items():
        shard = ResampleShard(
            title=key.title,
            tallied=tallied,
            strata=strata[key.segment],
            resamples=parameters.resamples,
            seed=parameters.seed,
        )
        shards.append(shard)
    return dict(zip(tallies, run.map(RESAMPLE_MAP, shards, per_message=4), strict=True))


def place(
    parameters: Parameters,
    run: Run,
    segment: str,
    design: Design,
    tallies: Mapping[Key, Tallied],
    resampled: Mapping[Key, Resampled],
) -> list[Placing]:
    """The segment's models, best first."""
    level = parameters.bootstrap.level
    keys = [key for key in tallies if key.segment == segment]
    contenders = {}
    for key in keys:
        roc_auc = tallies[key].metrics.roc_auc
        if roc_auc is not None:
            contenders[key] = contender_of(roc_auc, resampled[key], run.blobs)

    # The maps share their pixels, so either all have an AUC or none has.
    predictions = [key for key in keys if key.control is None]
    predictions.sort(key=lambda key: (-(tallies[key].metrics.roc_auc or 0), key.model))
    standing_of = {}
    if contenders:
        found = standings(design, [contenders[key] for key in predictions], level)
        standing_of = dict(zip(predictions, found, strict=True))

    controls = defaultdict(list)
    for key in keys:
        if key.control is None:
            continue
        gain = None
        if contenders:
            gain = paired_difference(design, contenders[key._replace(control=None)], contenders[key], level)
        controls[key.model].append(Control(key.control, tallies[key].metrics, gain))

    placings = []
    for key in predictions:
        placing = Placing(
            model=key.model,
            metrics=tallies[key].metrics,
            limits=resampled[key].limits,
            standing=standing_of.get(key),
            controls=controls[key.model],
        )
        placings.append(placing)
    return placings
