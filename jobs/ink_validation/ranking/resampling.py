"""The stage that resamples the tiles of one map, on one segment or pooled.

Which tiles a resample draws depends on nothing but the seed and the segments' numbers of tiles. So every
model gets the same resamples, though each has shards of its own.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from jobs.ink_validation.ranking.ranks import Contender
from jobs.ink_validation.scoring.estimands import binning_error, estimands_of
from jobs.ink_validation.scoring.intervals import with_limits_of_f1
from jobs.ink_validation.scoring.stage import Tallied
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats import BootstrapSettings, Design, Sample, estimate
from jobs.stats.packing import pack, unpack
from services.blobs import Blobs
from services.digests import Digest


class ResampleShard(BaseModel, frozen=True):
    title: str
    tallied: Tallied
    strata: list[int]  # the tiles in each
    resamples: int
    seed: int


class Limits(BaseModel, frozen=True):
    ci: tuple[float, float] | None
    descriptive: bool
    warnings: list[Note]


class Resampled(BaseModel, frozen=True):
    limits: dict[str, Limits]  # by metric
    auc: Digest  # packed: its value in each resample, and its shares


def strata_of(tiles_by_segment: Sequence[int]) -> list[int]:
    """Tiles are drawn within their segment. One tile cannot vary, so it joins a neighbouring segment's."""
    strata: list[int] = []
    for tiles in tiles_by_segment:
        if strata and 1 in (tiles, strata[-1]):
            strata[-1] += tiles
        else:
            strata.append(tiles)
    return strata


def resample_map(shard: ResampleShard, blobs: Blobs) -> Resampled:
    design = Design(sizes=tuple(shard.strata))
    tiles = Sample.numbered(design, np.arange(design.clusters))
    tallied = shard.tallied
    counts, sums = unpack(blobs.read(tallied.tiles))
    estimands = estimands_of(tiles, counts, sums, tallied.first_ink_bin, binning_error(tallied))
    estimates = estimate(design, estimands, BootstrapSettings(shard.resamples, shard.seed, "korn-graubard"))
    estimates["iou"] = with_limits_of_f1(estimates["iou"], estimates["f1"])

    limits = {}
    for metric, each in estimates.items():
        limits[metric] = Limits(ci=each.ci, descriptive=each.descriptive, warnings=list(each.warnings))
    auc = pack((estimates["roc_auc"].resampled, estimands["roc_auc"].shares))
    return Resampled(limits=limits, auc=blobs.put(auc))


def _title(shard: ResampleShard) -> str:
    return shard.title


RESAMPLE_MAP = Stage(
    name="ink-resample",
    version=2,
    arguments=ResampleShard,
    result=Resampled,
    compute=resample_map,
    label=_title,
)


def contender_of(roc_auc: float, resampled: Resampled, blobs: Blobs) -> Contender:
    values, shares = unpack(blobs.read(resampled.auc))
    has_interval = resampled.limits["roc_auc"].ci is not None
    return Contender(roc_auc, values, shares if has_interval else ())
