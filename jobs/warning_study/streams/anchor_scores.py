"""The stage that looks up each system's score at each clip's anchor."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from jobs.formats.tables import Table
from jobs.runtime import Stage
from jobs.stats.arrays import Floats
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.scores import BELOW_EVERY_SCORE, get_floats, get_moments, put_array
from jobs.warning_study.streams.timeline import is_near, ticks
from jobs.warning_study.streams.traces import StoredTrace
from services.blobs import Blobs
from services.digests import Digest


class ToLookUp(BaseModel, frozen=True):
    trace: StoredTrace
    anchors: Digest
    reach: int  # in ticks


class LookedUp(BaseModel, frozen=True):
    scores: list[float | None]  # None where no row is within reach of the anchor


def look_up(shard: ToLookUp, blobs: Blobs) -> LookedUp:
    """The score of the row nearest to each anchor, and of the earlier row in a tie."""
    moments = get_moments(blobs, shard.trace.moments)
    scores = get_floats(blobs, shard.trace.scores)
    anchors = get_moments(blobs, shard.anchors)

    places = np.searchsorted(moments, anchors)
    before = np.maximum(places - 1, 0)
    after = np.minimum(places, len(moments) - 1)
    gap_before = np.abs(moments[before] - anchors)
    gap_after = np.abs(moments[after] - anchors)
    nearest = np.where(gap_before <= gap_after, before, after)

    found = np.nan_to_num(scores[nearest], nan=BELOW_EVERY_SCORE).astype(object)
    found[~is_near(anchors, moments, shard.reach)] = None
    return LookedUp(scores=found.tolist())


LOOK_UP = Stage(
    name="anchor-scores",
    version=1,
    arguments=ToLookUp,
    result=LookedUp,
    compute=look_up,
    checks_input=True,
)


def anchor_scores(exposure: Exposure, clips: Sequence[Clip]) -> dict[str, Floats]:
    """By system, the score at each clip's anchor: NaN where its regime has no row within a step."""
    moments = exposure.moments(clips)
    regimes = np.array([clip.regime for clip in clips])
    anchors = {}
    for regime in exposure.regimes:
        anchors[regime] = put_array(exposure.run.blobs, moments[regimes == regime])

    shards = []
    for system, regime in exposure.cases:
        trace = exposure.traces(system, regime).splits["test"]
        shards.append(ToLookUp(trace=trace, anchors=anchors[regime], reach=ticks(exposure.step)))
    results = exposure.run.map(LOOK_UP, shards)

    scores = {system: np.empty(len(clips)) for system in exposure.study.systems}
    for (system, regime), found in zip(exposure.cases, results, strict=True):
        scores[system][regimes == regime] = np.array(found.scores, dtype=float)
    return scores


def required_anchor_scores(exposure: Exposure, clips: Sequence[Clip], table: Table) -> dict[str, Floats]:
    """The same for clips that are the rows of `table`, each of which must have a score."""
    scores = anchor_scores(exposure, clips)
    has_none = np.isnan(scores[exposure.study.systems[0]])  # all systems share their rows
    complaint = f"has no score within {exposure.step:g} s, on this route and in this regime."
    table.refuse(has_none, "t", complaint)
    return scores
