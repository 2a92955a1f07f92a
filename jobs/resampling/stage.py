"""The bootstrap, shared among workers. Each shard computes the measures in one range of resamples."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Run, Stage
from jobs.stats import BootstrapSettings, Design, Estimand, Estimate, Method
from jobs.stats.auroc import BinnedAuroc, RankedAuroc
from jobs.stats.average_precision import BinnedAveragePrecision
from jobs.stats.engine import Analysis, Resampler
from jobs.stats.packing import pack, unpack
from jobs.stats.statistics import Measure, Total
from services.blobs import Blobs
from services.digests import Digest

# Ranges are always whole, and start at multiples of this, so a run with more resamples reuses every one.
RANGE_SIZE = 250
NANOSECONDS_A_MESSAGE = 1e9  # with less work than this, sending a message is a large part of its cost
NANOSECONDS_A_FACTOR = 2  # for each measure, where resamples reweight the rows


class Range(BaseModel, frozen=True):
    """A shard's arguments: the resamples from `start` up to `stop`."""

    measures: Digest  # the design and the measures, packed
    method: Method
    seed: int
    start: int
    stop: int


class Measured(BaseModel, frozen=True):
    values: Digest  # a packed array: a row a measure, and a column a resample


def measure_range(shard: Range, blobs: Blobs) -> Measured:
    resampler = _last_resampler.matching(shard, blobs)
    values = resampler.measure(shard.start, shard.stop)
    digest = blobs.put(pack(values))
    return Measured(values=digest)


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


class _LastResampler(threading.local):
    """Making a resampler can cost more than a range, so each thread keeps its last for the next shard."""

    _key: object = None
    _resampler: Resampler | None = None

    def matching(self, shard: Range, blobs: Blobs) -> Resampler:
        key = (shard.measures, shard.method, shard.seed)
        if self._resampler is None or key != self._key:
            self._resampler = None  # two may not fit in memory
            packed = blobs.read(shard.measures)
            design, measures = unpack(packed)
            self._resampler = Resampler(design, measures, shard.method, shard.seed)
            self._key = key
        return self._resampler


_last_resampler = _LastResampler()


class Listener(ABC):
    """A run that is told what its job resamples. The planner learns a pilot's estimands in this way."""

    @abstractmethod
    def hear(
        self, design: Design, estimands: Mapping[str, Estimand], settings: BootstrapSettings
    ) -> None: ...


def resample(
    run: Run,
    design: Design,
    estimands: Mapping[str, Estimand],
    settings: BootstrapSettings,
    *,
    range_size: int = RANGE_SIZE,
) -> dict[str, Estimate]:
    """What `jobs.stats.estimate` gives, bit for bit, computed in shards."""
    if isinstance(run, Listener):
        run.hear(design, estimands, settings)
    analysis = Analysis(design, estimands, settings)
    measures = analysis.measures
    # The clusters' names decide no more than their order, and leaving them out widens reuse.
    nameless = replace(design, ids=None)
    packed = pack((nameless, measures))
    digest = run.blobs.put(packed)

    shards = []
    for start in range(0, analysis.resamples, range_size):
        stop = start + range_size
        if design.replicates:  # there are no more than the table has
            stop = min(stop, analysis.resamples)
        shard = Range(
            measures=digest,
            method=settings.drawing_method,
            seed=settings.seed,
            start=start,
            stop=stop,
        )
        shards.append(shard)
    nanoseconds_a_shard = range_size * _nanoseconds_a_resample(design.clusters, measures)
    if design.is_reweighted:
        nanoseconds_a_shard += range_size * NANOSECONDS_A_FACTOR * design.width * len(measures)
    per_message = max(1, round(NANOSECONDS_A_MESSAGE / nanoseconds_a_shard))
    results = run.map(RESAMPLE, shards, per_message=per_message)

    computed = len(shards) * range_size
    measured = np.empty((len(measures), computed))
    for shard, result in zip(shards, results, strict=True):
        values = unpack(run.blobs.read(result.values))
        measured[:, shard.start : shard.stop] = values
    asked_for = measured[:, : analysis.resamples]
    return analysis.estimates(asked_for)


def _nanoseconds_a_resample(clusters: int, measures: Sequence[Measure]) -> float:
    """A rough cost, which only sizes the messages."""
    nanoseconds = 20_000 + 8.0 * clusters  # for the draws
    for measure in measures:
        if isinstance(measure, Total):
            nanoseconds += 0.1 * clusters
        elif isinstance(measure, BinnedAuroc | BinnedAveragePrecision):
            nanoseconds += 0.1 * measure.positives.size
        elif isinstance(measure, RankedAuroc):
            entries = len(measure.positives) + len(measure.negatives)
            nanoseconds += 8 * entries
        else:
            nanoseconds += 20 * clusters
    return nanoseconds
