"""One shard for each range of resamples."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Run, Stage
from jobs.stats import BootstrapSettings, Design, Estimand, Estimate, Method
from jobs.stats.auroc import BinnedAuroc, RankedAuroc
from jobs.stats.engine import Analysis, Resampler
from jobs.stats.packing import pack, unpack
from jobs.stats.statistics import Measure, Total
from services.blobs import Blobs
from services.digests import Digest

# Ranges are always whole, and start at multiples of this, so a run with more resamples reuses every one.
RANGE_SIZE = 250


class Range(BaseModel, frozen=True):
    measures: Digest
    method: Method
    seed: int
    start: int
    stop: int


class Measured(BaseModel, frozen=True):
    values: Digest  # a packed array: a row a measure, and a column a resample


# Making the measures ready can cost more than a range, so the last ones are kept for the next shard.
_last = threading.local()


def measure_range(shard: Range, blobs: Blobs) -> Measured:
    key = (shard.measures, shard.method, shard.seed)
    if getattr(_last, "key", None) != key:
        _last.key = _last.resampler = None
        design, measures = unpack(blobs.read(shard.measures))
        _last.resampler, _last.key = Resampler(design, measures, shard.method, shard.seed), key
    return Measured(values=blobs.put(pack(_last.resampler.measure(shard.start, shard.stop))))


def _label(shard: Range) -> str:
    return f"resamples {shard.start + 1:,} to {shard.stop:,}"


RESAMPLE = Stage(
    name="resample",
    version=1,
    arguments=Range,
    result=Measured,
    compute=measure_range,
    label=_label,
)


def resample(
    run: Run,
    design: Design,
    estimands: Mapping[str, Estimand],
    settings: BootstrapSettings,
    *,
    range_size: int = RANGE_SIZE,
) -> dict[str, Estimate]:
    """What `jobs.stats.estimate` gives, bit for bit, computed in shards."""
    analysis = Analysis(design, estimands, settings)
    # The clusters' names decide no more than their order, and leaving them out widens reuse.
    measures = run.blobs.put(pack((replace(design, ids=None), analysis.measures)))
    method = settings.drawing_method
    shards = [
        Range(measures=measures, method=method, seed=settings.seed, start=at, stop=at + range_size)
        for at in range(0, settings.resamples, range_size)
    ]
    per_message = max(1, round(1 / (range_size * _seconds_a_resample(design, analysis.measures))))
    measured = np.empty((len(analysis.measures), len(shards) * range_size))
    for shard, result in zip(shards, run.map(RESAMPLE, shards, per_message=per_message), strict=True):
        measured[:, shard.start : shard.stop] = unpack(run.blobs.read(result.values))
    return analysis.estimates(measured[:, : settings.resamples])


def _seconds_a_resample(design: Design, measures: Sequence[Measure]) -> float:
    """A rough cost, which only sizes the messages."""
    nanoseconds = 20_000 + 8.0 * design.clusters
    for measure in measures:
        if isinstance(measure, Total):
            nanoseconds += 0.1 * design.clusters
        elif isinstance(measure, BinnedAuroc):
            nanoseconds += 0.1 * measure.positives.size
        elif isinstance(measure, RankedAuroc):
            nanoseconds += 8 * (len(measure.positives) + len(measure.negatives))
        else:
            nanoseconds += 20 * design.clusters
    return nanoseconds / 1e9
