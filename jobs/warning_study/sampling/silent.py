"""S2: the silent background. It is drawn from every row of the test split, so it is a shard."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Stage
from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.sampling.allocation import Budget, allocate, stratify
from jobs.warning_study.sampling.drawing import Drawn, Fleet, draw
from jobs.warning_study.sampling.events import Anchors
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import Frame
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.scores import Stream, get_floats, get_moments, put_array
from jobs.warning_study.streams.timeline import Moments, ticks
from services.blobs import Blobs
from services.digests import Digest

SILENT = "silent"


class ToDrawSilent(BaseModel, frozen=True):
    streams: list[tuple[str, Stream]]  # by regime
    marks: Digest  # every union event and excluded anchor, sorted
    routes: list[str]
    devices: list[str | None]
    settings: Sampling
    seed: int


def far_from(moments: Moments, marks: Moments, distance: int) -> Moments:
    """The moments at `distance` or more from every mark. Rows are many, so it searches once a mark."""
    if distance == 0:
        return moments
    starts = np.searchsorted(moments, marks - distance, side="right")
    ends = np.searchsorted(moments, marks + distance, side="left")

    # A running sum of these steps counts the marks that are near each moment.
    steps = np.zeros(len(moments) + 1, dtype=np.int32)
    np.add.at(steps, starts, 1)
    np.add.at(steps, ends, -1)
    near_marks = np.cumsum(steps[:-1])
    far: Moments = moments[near_marks == 0]
    return far


def draw_silent(shard: ToDrawSilent, blobs: Blobs) -> Drawn:
    settings = shard.settings
    marks = get_moments(blobs, shard.marks)
    cells = {}
    for regime, stream in shard.streams:
        moments = get_moments(blobs, stream.moments)
        is_moving = get_floats(blobs, stream.speed) > settings.min_speed
        cells[regime, SILENT] = far_from(moments[is_moving], marks, ticks(settings.silent_distance))

    fleet = Fleet.of(shard.routes, shard.devices)
    quotas = dict.fromkeys(cells, settings.silent_clips)
    strata = stratify(cells, quotas, fleet.device_of_route, pool_up_to=0)
    allocate(strata, Budget(quotas, settings.silent_cap))
    return draw("S2", strata, quotas, fleet, shard.seed, Guard(settings.guard))


DRAW_SILENT = Stage(
    name="draw-silent",
    version=1,
    arguments=ToDrawSilent,
    result=Drawn,
    compute=draw_silent,
    checks_input=True,
)


def draw_silent_clips(exposure: Exposure, frames: Mapping[str, Frame], anchors: Anchors) -> Drawn:
    scores = exposure.scores
    events = [frame.events for frame in frames.values()]
    marks = np.sort(np.concatenate([anchors.moments, *events]))
    shard = ToDrawSilent(
        streams=[(regime, scores.streams["test"][regime]) for regime in exposure.regimes],
        marks=put_array(exposure.run.blobs, marks),
        routes=scores.routes,
        devices=scores.devices["test"],
        settings=exposure.study.sampling,
        seed=exposure.study.seed,
    )
    return exposure.run.one(DRAW_SILENT, shard)
